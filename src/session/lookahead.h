/* Lookahead: reads a batch's events a group at a time, and prefetches what they will touch.
 *
 * Events belong to sessions at random, so each causes three cache misses in a row: the table's
 * slot, the session, and the end of its steps. Prefetching the slots of a whole group, then its
 * sessions and then their steps lets those misses overlap. The sessions found here are never
 * used, since applying one event may free the session of another; their slots are only hints. */
#pragma once

#include "session/stream_state.h"

/* Enough that the first prefetch has come back when the last is made. */
#define LOOKAHEAD_EVENTS 32

struct lookahead {
    struct event events[LOOKAHEAD_EVENTS];
    struct table_hint hints[LOOKAHEAD_EVENTS]; /* for their keys */
    size_t count;
};

/* False once there are no more events, or the entry makes no sense, which fails the cursor. */
bool lookahead_fill(struct lookahead *ahead, const struct stream_state *stream_state,
                    struct cursor *entry);
