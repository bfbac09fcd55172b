/* The commit thread: makes submissions durable, and answers them.
 *
 * It does group commit. Only one write is in flight, and all that arrives meanwhile shares the
 * next, so one sync serves many senders. Each turn:
 *
 *   1. Wait. A sync costs as much CPU as dozens of requests, and senders who have just been
 *      answered are about to send again. So it waits for as many as there were in the last turn,
 *      but for no longer than a few syncs take. A lone sender never waits.
 *   2. Take a group from the commit queue, and let admission refuse what the disk cannot hold.
 *   3. Append the rest to the log as one frame, and sync it (committer.h).
 *   4. Tell the apply thread the new end of the log, and answer the senders. No sender hears that
 *      it was stored before the sync has returned. A flush goes on to the apply thread instead.
 *
 * After a failed write, events are refused, and it tries an empty frame now and then until one
 * works. Time spent refusing is left out of the log's ticks, or sessions would close as idle while
 * their senders were being turned away. */
#pragma once

#include "backend/local/admission.h"
#include "backend/local/committer.h"
#include "backend/local/watchdog.h"
#include "backend/rejected.h"

struct commit_thread {
    /* The caller sets these, and frees the last two. */
    struct commit_queue *queue;
    struct progress *progress;
    struct refusals *refusals;
    struct metrics *metrics;
    struct committer committer;
    struct rejected *rejected;

    struct admission admission;
    pthread_t id;
    struct watchdog watchdog;
    uint64_t sync_us;   /* how long the last commit took */
    uint64_t fitted_us; /* the measurement by which the rejected events were last given room */
};

/* Before the start: writes a first frame with the config's settings, on the caller's thread. If it
 * fails, the thread will go on trying. */
bool commit_thread_prepare(struct commit_thread *thread, const struct config *config,
                           struct error *error);
void commit_thread_start(struct commit_thread *thread);
/* Returns once all that was submitted has been committed or refused. */
void commit_thread_stop(struct commit_thread *thread);
