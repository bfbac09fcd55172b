#include "backend/queue.h"

void submission_fail(struct submission *submission, enum outcome outcome, const char *refusal)
{
    submission->outcome = outcome;
    submission->refusal = refusal;
    if (submission->is_broken)
        *submission->is_broken = true;
}

void submission_admit(struct submission *submission, const char *refusal)
{
    submission->outcome = OUTCOME_STORED;
    submission->refusal = NULL;
    if (refusal)
        submission_fail(submission, OUTCOME_REFUSED, refusal);
    else if (submission->is_broken && *submission->is_broken)
        submission_fail(submission, OUTCOME_REFUSED, "an earlier batch was not stored");
}

void queue_answer(struct queue *queue)
{
    while (queue->first) {
        const struct submission *first = queue->first;
        struct queue same = {0};
        struct queue rest = {0};
        for (struct submission *each; (each = queue_pop(queue));)
            queue_push(each->done_context == first->done_context ? &same : &rest, each);
        *queue = rest;
        first->done(same.first);
    }
}
