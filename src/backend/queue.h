/* A queue of submissions, and the ways in which both backends answer one. No locking. */
#pragma once

#include "backend/submission.h"

/* A zeroed one is empty. */
struct queue {
    struct submission *first;
    struct submission *last;
};

static inline void queue_push(struct queue *queue, struct submission *submission)
{
    submission->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = submission;
    queue->last = submission;
}

static inline struct submission *queue_pop(struct queue *queue)
{
    struct submission *submission = queue->first;
    if (submission)
        queue->first = submission->next;
    return submission;
}

/* Sets the outcome that it will have if the write works. It is refused if there is a `refusal`, or
 * if an earlier one of its pipeline was not stored. */
void submission_admit(struct submission *submission, const char *refusal);
/* Sets an outcome other than OUTCOME_STORED, and so breaks its pipeline. */
void submission_fail(struct submission *submission, enum outcome outcome, const char *refusal);

/* Answers all of them, with one call of `done` for each thread that submitted, and leaves the queue
 * empty. */
void queue_answer(struct queue *queue);
