/* Marks: which events of a request with an id were rejected.
 *
 * The events of a retried request are all duplicates, except one that was rejected the first time
 * and is accepted now, under a new config or because its key is no longer over the `rate`. To tell
 * it apart, a mark for its position in the request is remembered among the stream's ids when it is
 * rejected, and another when a retry gets it stored.
 *
 * A key that is far over its rate would push the other senders' ids out that way. So from version 2
 * of the rules, in a stream with a `rate`, a stretch of rejected events gets only two marks, at its
 * first and last positions. A retry finds the stretches by going through the positions in order.
 *
 * One `struct marks` serves one batch. The caller enforces the memory budget. */
#pragma once

#include "session/stream_state.h"

/* Set `state` and `origin`, and leave the rest zero. */
struct marks {
    struct stream_state *state;
    struct origin origin;

    /* On a first try: the stretch that has yet to be marked. */
    uint64_t first;
    uint64_t count;

    /* On a retry. */
    uint64_t next;      /* the first position that has not been looked at */
    bool is_in_stretch; /* one began before `next`, and has not ended */
};

/* For a first try, with the positions in order. */
void marks_add_rejected(struct marks *marks, uint64_t position, bool has_rate);
/* Marks the last stretch. Returns false if there was none. */
bool marks_finish(struct marks *marks);

/* For a retry, with the positions in order. Whether the event was rejected and has not been stored
 * since; if so, it is now marked as stored. */
bool marks_claim(struct marks *marks, uint64_t position);
