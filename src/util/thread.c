#include "util/thread.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util/log.h"

void thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
    int result = pthread_create(thread, NULL, run, argument);
    if (result != 0) {
        log_message(LEVEL_ERROR, "cannot start a thread: %s", strerror(result));
        abort();
    }
    pthread_setname_np(*thread, name);
}

void condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &steady);
    pthread_condattr_destroy(&steady);
}

void condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t until_us)
{
    struct timespec until = {(time_t)(until_us / 1000000), (long)(until_us % 1000000 * 1000)};
    if (until_us == UINT64_MAX)
        pthread_cond_wait(condition, mutex);
    else
        pthread_cond_timedwait(condition, mutex, &until);
}
