/* Erasing: drops the open sessions that an erase entry names, and writes nothing of them.
 *
 * The ids stay. They are hashes, and without them a retry could bring an erased event back. */
#pragma once

#include "session/stream_state.h"

/* Takes time in proportion to the stream's sessions plus the entry's hashes. */
void erase_sessions(struct stream_state *state, struct erase_entry erase);
