/* The figures of one stream's sessions, for the metrics. No decision depends on them. */
#pragma once

#include "schema/run_figures.h"
#include "schema/sequence.h"

struct session_stats {
    const char *stream;
    uint64_t sessions_open;
    uint64_t steps_open; /* those that no sequence has held yet */
    uint64_t runs_open;
    uint64_t ids;
    /* Since the last sessions_stats(). */
    struct {
        uint64_t closed[CLOSE_REASON_COUNT];
        uint64_t incomplete;
        uint64_t duplicates;
        uint64_t erased;      /* sessions */
        uint64_t ids_dropped; /* because memory was short */
        uint64_t late_steps;
        uint64_t late_values;      /* of held features */
        uint64_t unwindowed_steps; /* the rests of runs; late steps are not among them */
        /* Runs that ended for memory while they were full, or their session's highest. In sorted
         * input no other run could have given another window. */
        uint64_t cut_runs;
        struct run_figures runs;
    } recent;
};
