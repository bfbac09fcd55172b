#include "backend/submission.h"

#include <assert.h>
#include <errno.h>
#include <semaphore.h>

static void on_answered(struct submission *submission)
{
    sem_post(submission->done_context);
}

void intake_submit_and_wait(struct intake *intake, struct submission *submission)
{
    sem_t answered;
    sem_init(&answered, 0, 0);
    submission->done = on_answered;
    submission->done_context = &answered;
    intake->submit(intake, submission);
    while (sem_wait(&answered) != 0)
        assert(errno == EINTR);
    sem_destroy(&answered);
}
