/* The part of a dump that holds runs, spans and held values.
 *
 * These items follow the stream's sessions, and each names its session by key. A long run or
 * history takes several items, so that none is large.
 *
 * A salvage may leave any item out. What remained of its session would give windows with a hole in
 * them, or steps with the wrong held values. So the session's own item says how many places belong
 * to it, and a session that gets fewer is lost whole, as it would be with its own item. */
#pragma once

#include "session/dump_writer.h"
#include "session/stream_state.h"

/* The session's runs, spans, steps in runs, and changes of held values. */
uint64_t dump_count_places(const struct session *session);

void dump_save_places(const struct stream_state *state, const struct dump_writer *writer);
/* Reads an item from after the stream's index. It passes over one whose session was lost. */
void dump_restore_places(struct stream_state *state, enum dump_item type, struct cursor *from);
/* After the last item: drops the sessions that did not get all their places. */
void dump_finish_places(struct stream_state *state);
