#include "backend/local/watchdog.h"

#include "backend/local/reads.h"
#include "util/clock.h"

#define CHECK_US 500000

static void *run(void *argument)
{
    struct watchdog *watchdog = argument;
    pthread_mutex_lock(&watchdog->mutex);
    while (!watchdog->is_stopping) {
        condition_wait(&watchdog->wake, &watchdog->mutex, clock_steady_us() + CHECK_US);
        if (watchdog->is_writing && ++watchdog->checks > REFUSAL_TIMEOUT_US / CHECK_US)
            refusals_begin(watchdog->refusals, REFUSAL_HANG,
                           "a write or a sync has not returned; is data_dir blocked?");
        reads_expire(watchdog->progress);
    }
    pthread_mutex_unlock(&watchdog->mutex);
    return NULL;
}

void watchdog_start(struct watchdog *watchdog, struct refusals *refusals, struct progress *progress)
{
    *watchdog = (struct watchdog){refusals, progress, .wake = PTHREAD_COND_INITIALIZER,
                                  .mutex = PTHREAD_MUTEX_INITIALIZER};
    thread_start(&watchdog->thread, "seqd-watchdog", run, watchdog);
}

void watchdog_stop(struct watchdog *watchdog)
{
    pthread_mutex_lock(&watchdog->mutex);
    watchdog->is_stopping = true;
    pthread_cond_signal(&watchdog->wake);
    pthread_mutex_unlock(&watchdog->mutex);
    pthread_join(watchdog->thread, NULL);
}

bool watchdog_set_writing(struct watchdog *watchdog, bool is_writing)
{
    pthread_mutex_lock(&watchdog->mutex);
    watchdog->is_writing = is_writing;
    watchdog->checks = 0;
    pthread_mutex_unlock(&watchdog->mutex);
    return refusals_end(watchdog->refusals, REFUSAL_HANG);
}
