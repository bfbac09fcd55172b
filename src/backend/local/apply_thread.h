/* The apply thread: turns the log into files, by stepping the runner (partition/runner.h).
 *
 * It reads only what the commit thread has made durable, and reads it from the log, as a restart
 * would. So senders do not wait for the output, and a slow output queues nothing in memory. After
 * each step it reports its progress, which answers flushes and tells admission how much room the
 * disk has.
 *
 * Sessions know time only from the ticks in the log, so that a replay closes them at the same
 * points. When one falls due and no events come, this thread asks the commit thread for a tick.
 *
 * While the runner is failing, events are refused (REFUSAL_OUTPUT). It is tried again when it says,
 * or at once for a flush. The backend gives up on a failure that no retry can mend, on one during
 * the stop, and on one during the start unless the disk is merely full. */
#pragma once

#include <semaphore.h>

#include "backend/backend.h"
#include "backend/local/admission.h"
#include "partition/runner.h"

struct apply_thread {
    /* The caller sets these, and zeroes the rest. */
    struct commit_queue *queue;
    struct progress *progress;
    struct refusals *refusals;
    struct backend_setting setting;
    struct runner runner;
    uint64_t start_end; /* of the log, as the start found it */

    pthread_t id;
    sem_t replayed;
    bool has_started;
    uint64_t tick_asked_us;
    bool has_given_up;
    struct error failure; /* the latest */

    /* The sources' offsets at `start_end`. Once the flag is set, any thread may read them. The
     * caller releases them. */
    struct offset_table start_offsets;
    _Atomic bool has_start_offsets;
};

/* Returns once the log has been replayed. That is done on the new thread, so that the sessions'
 * memory is all in one malloc arena. After a failure the thread has ended. */
bool apply_thread_start(struct apply_thread *thread, struct error *error);
/* Once the log grows no more: applies the rest, and saves. False if it gave up, now or earlier. */
bool apply_thread_stop(struct apply_thread *thread, struct error *error);
