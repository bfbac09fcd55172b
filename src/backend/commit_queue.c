#include "backend/commit_queue.h"

#include "entry/bundle.h"

static bool has_awaited_group(const struct commit_queue *queue)
{
    return queue->count >= queue->awaited_count || queue->bytes >= GROUP_BYTES / 2;
}

void commit_queue_submit(struct commit_queue *queue, struct submission *first)
{
    pthread_mutex_lock(&queue->mutex);
    for (struct submission *submission = first, *next; submission; submission = next) {
        next = submission->next;
        submission->order = queue->order = MAX(submission->order, queue->order + 1);
        entry_order_batches(&submission->entry, submission->order);
        queue->count++;
        queue->bytes += submission->entry.size;
        queue_push(&queue->submissions, submission);
    }
    bool wakes = queue->awaited_count > 0 && has_awaited_group(queue);
    if (wakes)
        queue->awaited_count = 0;
    pthread_mutex_unlock(&queue->mutex);
    if (wakes)
        pthread_cond_signal(&queue->wake);
}

void commit_queue_request(struct commit_queue *queue, enum commit_request request,
                          const struct config *new_config)
{
    pthread_mutex_lock(&queue->mutex);
    queue->requests |= request;
    if (new_config) {
        assert(!queue->new_config);
        queue->new_config = config_hold(new_config);
    }
    pthread_cond_signal(&queue->wake);
    pthread_mutex_unlock(&queue->mutex);
}

void commit_queue_wait(struct commit_queue *queue, size_t expected, uint64_t gather_until_us,
                       uint64_t idle_until_us)
{
    pthread_mutex_lock(&queue->mutex);
    queue->awaited_count = expected;
    if (expected > 1 && !has_awaited_group(queue) && !(queue->requests & COMMIT_STOP))
        condition_wait(&queue->wake, &queue->mutex, gather_until_us);
    queue->awaited_count = 1;
    if (!queue->submissions.first && !queue->requests)
        condition_wait(&queue->wake, &queue->mutex, idle_until_us);
    queue->awaited_count = 0;
    pthread_mutex_unlock(&queue->mutex);
}

void commit_queue_take(struct commit_queue *queue, size_t most_bytes, struct commit_group *group)
{
    pthread_mutex_lock(&queue->mutex);
    *group = (struct commit_group){.new_config = queue->new_config};
    for (struct submission *next; (next = queue->submissions.first); queue->count--) {
        if (group->bytes > 0 && group->bytes + next->entry.size > most_bytes)
            break;
        group->bytes += next->entry.size;
        queue_push(&group->submissions, queue_pop(&queue->submissions));
    }
    queue->bytes -= group->bytes;
    group->wants_tick = queue->requests & (COMMIT_TICK | COMMIT_STOP);
    group->is_last = (queue->requests & COMMIT_STOP) && !queue->submissions.first;
    queue->new_config = NULL;
    queue->requests &= COMMIT_STOP;
    pthread_mutex_unlock(&queue->mutex);
}
