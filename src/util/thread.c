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

void condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t until_us)
{
    struct timespec until = {(time_t)(until_us / 1000000), (long)(until_us % 1000000 * 1000)};
    if (until_us == UINT64_MAX)
        pthread_cond_wait(condition, mutex);
    else
        pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until);
}
