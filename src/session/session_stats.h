/* The figures of one stream's sessions, for the metrics. No decision depends on them. */
#pragma once

#include "schema/sequence.h"

struct session_stats {
    const char *stream;
    uint64_t sessions_open;
    uint64_t steps_open;
    uint64_t ids;
    /* Since the last sessions_stats(). */
    struct {
        uint64_t closed[CLOSE_REASON_COUNT];
        uint64_t incomplete;
        uint64_t duplicates;
        uint64_t ids_dropped; /* because memory was short */
    } recent;
};
