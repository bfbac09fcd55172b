/* Progress: how far the commit thread and the apply thread have come, as they tell each other.
 *
 * No events pass through here: the apply thread reads them from the log. Only flushes and live
 * reads do, since they are answered once the log before them has been applied. */
#pragma once

#include "backend/queue.h"
#include "partition/partition.h"
#include "util/thread.h"

struct progress_report {
    uint64_t log_end;                  /* the log is durable up to here */
    struct partition_report partition; /* as of its last step */
};

struct progress {
    /* The caller sets these four, and zeroes the rest. */
    struct metrics *metrics;
    pthread_cond_t wake_apply;
    pthread_cond_t wake_commit;
    pthread_mutex_t mutex; /* guards the rest */
    struct progress_report report;
    struct queue flushes;     /* in the log, and waiting to be applied */
    struct queue reads;       /* see reads.h */
    _Atomic bool has_reads;   /* may be read without the mutex */
    bool is_polling;          /* the apply thread will soon look at the log without being woken */
    _Atomic bool is_stopping; /* the log will grow no more; may be read without the mutex */
};

static inline uint64_t progress_lag_bytes(const struct progress_report *report)
{
    return MAX(report->log_end, report->partition.applied) - report->partition.applied;
}

void progress_stop(struct progress *progress);
struct progress_report progress_read(struct progress *progress);

/* For the commit thread. The first takes over the flushes, and returns whether to signal
 * `wake_apply`. A busy server mostly leaves the apply thread to find new frames when it polls. */
bool progress_set_log_end(struct progress *progress, uint64_t log_end, struct queue *flushes,
                          bool is_busy);
/* Waits for the apply thread's next step, unless it is already beyond `applied`. */
void progress_await_apply(struct progress *progress, uint64_t applied, uint64_t until_us);

/* For the apply thread. The first answers the flushes that the partition has passed, or refuses
 * them all if it is NULL after a failure. Returns the room for more log. */
uint64_t progress_set_applied(struct progress *progress, const struct partition *partition);
/* Returns whether there is log to apply, a read, or a stop. It may return early. */
bool progress_await_log(struct progress *progress, uint64_t until_us, bool is_polling);
/* Returns at that time, or for a flush or a stop. */
void progress_await_flush(struct progress *progress, uint64_t until_us);
