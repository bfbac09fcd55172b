#include "backend/local/progress.h"

#include "entry/control.h"

/* An apply thread that polls is not woken until it is this far behind. */
#define POLLED_LAG_BYTES MIB

void progress_stop(struct progress *progress)
{
    pthread_mutex_lock(&progress->mutex);
    progress->is_stopping = true;
    pthread_cond_signal(&progress->wake_apply);
    pthread_mutex_unlock(&progress->mutex);
}

struct progress_report progress_read(struct progress *progress)
{
    pthread_mutex_lock(&progress->mutex);
    struct progress_report report = progress->report;
    pthread_mutex_unlock(&progress->mutex);
    return report;
}

static void update_metrics(const struct progress *progress)
{
    const struct progress_report *report = &progress->report;
    progress->metrics->log_bytes =
        MAX(report->log_end, report->partition.checkpointed) - report->partition.checkpointed;
    progress->metrics->log_lag_bytes = progress_lag_bytes(report);
}

bool progress_set_log_end(struct progress *progress, uint64_t log_end, struct queue *flushes,
                          bool is_busy)
{
    pthread_mutex_lock(&progress->mutex);
    progress->report.log_end = log_end;
    update_metrics(progress);
    while (flushes->first)
        queue_push(&progress->flushes, queue_pop(flushes));
    bool wakes = !progress->is_polling || !is_busy || progress->flushes.first ||
                 progress_lag_bytes(&progress->report) >= POLLED_LAG_BYTES;
    pthread_mutex_unlock(&progress->mutex);
    return wakes;
}

void progress_await_apply(struct progress *progress, uint64_t applied, uint64_t until_us)
{
    pthread_mutex_lock(&progress->mutex);
    if (progress->report.partition.applied == applied)
        condition_wait(&progress->wake_commit, &progress->mutex, until_us);
    pthread_mutex_unlock(&progress->mutex);
}

uint64_t progress_set_applied(struct progress *progress, const struct partition *partition)
{
    struct progress_report *report = &progress->report;
    struct queue answered = {0};
    pthread_mutex_lock(&progress->mutex);
    if (partition)
        report->partition = partition_report(partition);
    update_metrics(progress);
    while (progress->flushes.first &&
           (!partition || progress->flushes.first->position <= report->partition.applied))
        queue_push(&answered, queue_pop(&progress->flushes));
    pthread_cond_signal(&progress->wake_commit);
    pthread_mutex_unlock(&progress->mutex);

    for (struct submission *flush = answered.first; flush; flush = flush->next) {
        flush->outcome = partition ? OUTCOME_STORED : OUTCOME_REFUSED;
        flush->refusal =
            entry_is_erase(buffer_slice(&flush->entry))
                ? "the output or the checkpoint cannot be written; erase again once they can"
                : "the output cannot be written; the flush will take effect once it can";
    }
    queue_answer(&answered);
    return report->partition.room_bytes; /* only this thread writes it */
}

static bool has_work(const struct progress *progress)
{
    return progress_lag_bytes(&progress->report) > 0 || progress->has_reads ||
           progress->is_stopping;
}

bool progress_await_log(struct progress *progress, uint64_t until_us, bool is_polling)
{
    pthread_mutex_lock(&progress->mutex);
    progress->is_polling = is_polling;
    if (!has_work(progress))
        condition_wait(&progress->wake_apply, &progress->mutex, until_us);
    progress->is_polling = false;
    bool result = has_work(progress);
    pthread_mutex_unlock(&progress->mutex);
    return result;
}

void progress_await_flush(struct progress *progress, uint64_t until_us)
{
    pthread_mutex_lock(&progress->mutex);
    while (!progress->is_stopping && !progress->flushes.first && clock_steady_us() < until_us)
        condition_wait(&progress->wake_apply, &progress->mutex, until_us);
    pthread_mutex_unlock(&progress->mutex);
}
