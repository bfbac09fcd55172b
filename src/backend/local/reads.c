#include "backend/local/reads.h"

#include "backend/live_read.h"

/* A step that applies a full stretch of the log takes about ten times as long. */
#define ANSWERING_US 1000

void reads_submit(struct progress *progress, struct submission *read)
{
    pthread_mutex_lock(&progress->mutex);
    read->position = progress->report.log_end;
    queue_push(&progress->reads, read);
    progress->has_reads = true;
    pthread_mutex_unlock(&progress->mutex);
    pthread_cond_signal(&progress->wake_apply);
}

void reads_expire(struct progress *progress)
{
    if (!progress->has_reads)
        return;
    uint64_t now_us = clock_steady_us();
    struct queue waiting = {0};
    struct queue expired = {0};
    pthread_mutex_lock(&progress->mutex);
    for (struct submission *each; (each = queue_pop(&progress->reads));)
        queue_push(each->live->deadline_us <= now_us ? &expired : &waiting, each);
    progress->reads = waiting;
    progress->has_reads = waiting.first != NULL;
    pthread_mutex_unlock(&progress->mutex);
    for (struct submission *each = expired.first; each; each = each->next)
        submission_fail(each, OUTCOME_REFUSED,
                        "the sessions did not catch up with the log within limits.request_time");
    queue_answer(&expired);
}

/* NULL unless the first waits for no more than `applied`. */
static struct submission *take_due(struct progress *progress, uint64_t applied)
{
    pthread_mutex_lock(&progress->mutex);
    struct submission *first = progress->reads.first;
    first = first && first->position <= applied ? queue_pop(&progress->reads) : NULL;
    progress->has_reads = progress->reads.first != NULL;
    pthread_mutex_unlock(&progress->mutex);
    return first;
}

static void read_session(struct submission *submission, struct partition *partition)
{
    struct live_read *read = submission->live;
    submission->outcome = OUTCOME_STORED;
    read->position = partition_position(partition);
    if (!partition_read(partition, &read->query, &read->record, &read->step_count))
        return;
    buffer_set_capacity(&read->record, read->record.size);
    if (live_read_take_memory(read, read->record.size))
        return;
    buffer_free(&read->record);
    submission_fail(submission, read->of_reads.never_fits ? OUTCOME_TOO_LARGE : OUTCOME_REFUSED,
                    MEMORY_REFUSAL);
}

void reads_answer(struct progress *progress, struct partition *partition)
{
    if (!progress->has_reads)
        return;
    uint64_t applied = partition ? partition_position(partition) : UINT64_MAX;
    uint64_t until_us = clock_steady_us() + ANSWERING_US;
    struct queue answered = {0};
    for (struct submission *each; (each = take_due(progress, applied));) {
        if (partition)
            read_session(each, partition);
        else
            submission_fail(each, OUTCOME_REFUSED,
                            "sessions cannot be read while the output cannot be written");
        queue_push(&answered, each);
        if (partition && clock_steady_us() >= until_us)
            break;
    }
    queue_answer(&answered);
}
