/* Lookahead: reads a batch's events a group at a time, and fetches what they will touch.
 *
 * Events come in no order, so each is a chain of cache misses: the table's slot, the session, and
 * the end of its steps. Taking each link for a whole group before the next lets the misses overlap.
 * It only hints: nothing that it sees is relied on, since applying one event may free another's
 * session. */
#pragma once

#include "session/stream_state.h"

/* Longer groups measured slower, with few sessions and with a million. */
#define LOOKAHEAD_EVENTS 12

struct lookahead {
    struct event events[LOOKAHEAD_EVENTS];
    uint64_t hashes[LOOKAHEAD_EVENTS]; /* of their keys */
    size_t count;
};

/* False once there are no more events, or the entry makes no sense, which fails the cursor. */
bool lookahead_fill(struct lookahead *ahead, const struct stream_state *stream_state,
                    struct cursor *entry);
