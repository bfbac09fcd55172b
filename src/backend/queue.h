/* A queue of submissions, and the ways in which both backends answer one. No locking. */
#pragma once

#include "backend/submission.h"

struct queue {
    struct submission *first;
    struct submission **end;
};

static inline void queue_init(struct queue *queue)
{
    *queue = (struct queue){NULL, &queue->first};
}

static inline void queue_push(struct queue *queue, struct submission *submission)
{
    submission->next = NULL;
    *queue->end = submission;
    queue->end = &submission->next;
}

static inline struct submission *queue_pop(struct queue *queue)
{
    struct submission *submission = queue->first;
    if (submission && !(queue->first = submission->next))
        queue->end = &queue->first;
    return submission;
}

/* Moves submissions to a new `group` up to this size of entries, but at least one. Returns their
 * size. */
size_t queue_take(struct queue *queue, size_t most_bytes, struct queue *group);

/* Sets the outcome that it will have if the write works. It is refused if there is a `refusal`, or
 * if an earlier one of its pipeline was not stored. */
void submission_admit(struct submission *submission, const char *refusal);

/* Answers all of them, with one call of `done` for each thread that submitted, and leaves the queue
 * empty. */
void queue_answer(struct queue *queue);
