/* A live read on its way to the sessions and back. It rides on a submission that has no entry. */
#pragma once

#include "schema/live.h"
#include "util/budget.h"
#include "util/buffer.h"

struct live_read {
    /* The reader sets these. */
    struct live_query query;
    uint64_t deadline_us; /* by clock_steady_us() */
    /* Its own, since another thread fills `record`. Each byte counts in both. */
    struct reservation of_requests;
    struct reservation of_reads;

    /* If the outcome is OUTCOME_STORED. With OUTCOME_TOO_LARGE, it could never have the memory. */
    struct buffer record; /* empty if the key has no open session */
    uint64_t step_count;
    uint64_t position; /* of the log, at which it was read */
};

/* If it fails, `of_reads.never_fits` says whether it always will. */
static inline bool live_read_take_memory(struct live_read *read, size_t size)
{
    if (!reservation_take(&read->of_reads, size))
        return false;
    if (reservation_take(&read->of_requests, size))
        return true;
    reservation_give(&read->of_reads, size);
    return false;
}

static inline void live_read_give_memory(struct live_read *read)
{
    reservation_give(&read->of_requests, read->of_requests.held);
    reservation_give(&read->of_reads, read->of_reads.held);
}
