/* The gap check: notices that a stream's `close.gap` is shorter than its sampling interval.
 *
 * Each step then begins a run of its own, and no window comes. The runs stay open until `idle`, so
 * nothing else would show it for half an hour. The sign is not the lack of windows, which a slow
 * sensor shares, but short runs: many *breaks*, steps that lie more than `gap` after the one
 * before, with few steps between them. A step that overtakes others makes a break too, but its run
 * soon joins another. So breaks count only as far as runs remain, and the sign must outlast `wait`.
 *
 * Partitions add their figures, and the main thread asks for a verdict each second. Any thread may
 * use this. The caller supplies the time. A zeroed struct belongs to a stream without `window`. */
#pragma once

#include <pthread.h>

#include "schema/run_figures.h"
#include "schema/stream.h"
#include "util/error.h"

/* In seconds if `order_by` is a timestamp, and else in its own terms. */
struct gap_verdict {
    double gap;
    double distance; /* the least between steps, if `gap` is too short; else 0 */
    bool is_time;
};

struct gap_check {
    pthread_mutex_t lock;
    struct window_rules window;
    struct gap_verdict verdict;
    struct run_figures figures; /* since they last decided anything */
    uint64_t suspected_us;      /* since when they have shown short runs, or 0 */
    uint64_t judged_breaks;     /* `figures.breaks` at the last verdict */
    uint64_t last_break_us;
    uint64_t quiet_until_us;
};

/* Forgets the verdict if the settings have changed. */
void gap_check_configure(struct gap_check *check, const struct stream *stream);
void gap_check_add(struct gap_check *check, const struct run_figures *figures);
/* Updates the verdict. Returns whether to log it, which is true once in ten minutes at most. */
bool gap_check_judge(struct gap_check *check, uint64_t now_us);
struct gap_verdict gap_check_verdict(struct gap_check *check);

/* `least_break` is as in struct run_figures. */
struct gap_verdict gap_verdict_of(const struct stream *stream, double least_break);
/* Says what was seen and what to do. The verdict must have a distance. */
void gap_verdict_describe(struct gap_verdict verdict, struct error *message);
