/* A live read on its way to the sessions and back. It rides on a submission that has no entry. */
#pragma once

#include "schema/live.h"
#include "util/budget.h"
#include "util/buffer.h"

struct live_read {
    /* The reader sets these. */
    struct live_query query;
    uint64_t deadline_us;           /* by clock_steady_us() */
    struct reservation reservation; /* its own, since another thread fills `record` */

    /* If the outcome is OUTCOME_STORED. With OUTCOME_TOO_LARGE, the reservation never could pay. */
    struct buffer record; /* empty if the key has no open session */
    uint64_t step_count;
    uint64_t position; /* of the log, at which it was read */
};
