/* The part of a snapshot that holds runs, spans and held values.
 *
 * These items follow the stream's sessions, and each names its session by key. A long run or
 * history takes several items, so that none is large. Each repeats what they have in common, so
 * that a salvage can leave any of them out. */
#pragma once

#include "session/snapshot_writer.h"
#include "session/stream_state.h"

void snapshot_save_places(const struct stream_state *state, const struct snapshot_writer *writer);
/* Reads an item from after the stream's index. It passes over one whose session was lost. */
void snapshot_restore_places(struct stream_state *state, enum snapshot_item type,
                             struct cursor *from);
