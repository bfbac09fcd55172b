#include "backend/queue.h"

size_t queue_take(struct queue *queue, size_t most_bytes, struct queue *group)
{
    size_t bytes = 0;
    queue_init(group);
    while (queue->first && (bytes == 0 || bytes + queue->first->entry.size <= most_bytes)) {
        bytes += queue->first->entry.size;
        queue_push(group, queue_pop(queue));
    }
    return bytes;
}

void submission_admit(struct submission *submission, const char *refusal)
{
    bool follows_hole = submission->is_broken && *submission->is_broken;
    submission->refusal = !refusal && follows_hole ? "an earlier batch was not stored" : refusal;
    submission->outcome = submission->refusal ? OUTCOME_REFUSED : OUTCOME_STORED;
}

void queue_answer(struct queue *queue)
{
    for (struct submission *first; (first = queue_pop(queue));) {
        struct submission *rest = queue->first;
        struct queue same;
        queue_init(&same);
        queue_init(queue);
        queue_push(&same, first);
        for (struct submission *submission = rest, *next; submission; submission = next) {
            next = submission->next;
            queue_push(submission->done_context == first->done_context ? &same : queue, submission);
        }
        first->done(first);
    }
}
