/* The watchdog: a thread that has events refused while a write or a sync of the log hangs. The
 * commit thread cannot say so itself, and the apply thread may be hanging on the same disk.
 * For that reason it also refuses the live reads that have waited too long.
 *
 * It counts its checks rather than reading the clock, so a process that was paused is not taken for
 * a disk that hangs. */
#pragma once

#include "backend/local/progress.h"
#include "backend/local/refusals.h"

struct watchdog {
    struct refusals *refusals;
    struct progress *progress;
    pthread_t thread;
    pthread_cond_t wake;
    pthread_mutex_t mutex; /* guards the rest */
    unsigned checks;       /* how many have seen the write that is under way */
    bool is_writing;
    bool is_stopping;
};

void watchdog_start(struct watchdog *watchdog, struct refusals *refusals,
                    struct progress *progress);
void watchdog_stop(struct watchdog *watchdog);

/* The commit thread calls this before and after its work on the disk. Returns whether that ended a
 * REFUSAL_HANG. */
bool watchdog_set_writing(struct watchdog *watchdog, bool is_writing);
