/* What has happened to a stream's runs in some time. The sessions count it, and the gap check
 * (metrics/gap_check.h) judges it. */
#pragma once

#include <stdint.h>

struct run_figures {
    int64_t steps; /* that went into runs */
    int64_t ties;  /* those of them at the same place as their run's last */
    int64_t runs;  /* that began, less those that joined another */
    /* Steps that began a run more than `close.gap` after another of their session, and the least
     * such distance: in microseconds for a timestamp. */
    uint64_t breaks;
    double least_break;
};
