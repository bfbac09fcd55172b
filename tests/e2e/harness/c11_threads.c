/* Preloaded under ThreadSanitizer, which knows POSIX threads but not the C11 ones that librdkafka
 * uses: it would crash in their threads, and miss their locks. In glibc both have the same types,
 * so this only makes each call by the name that the sanitizer intercepts. */
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <threads.h>

static int result_of(int code)
{
    return code == 0 ? thrd_success : code == ETIMEDOUT ? thrd_timedout : thrd_error;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved

int thrd_create(thrd_t *thread, thrd_start_t run, void *argument)
{
    return result_of(
        pthread_create(thread, NULL, (void *(*)(void *))(void (*)(void))run, argument));
}

int thrd_join(thrd_t thread, int *result)
{
    void *value = NULL;
    int code = pthread_join(thread, &value);
    if (result)
        *result = (int)(intptr_t)value;
    return result_of(code);
}

int mtx_lock(mtx_t *mutex)
{
    return result_of(pthread_mutex_lock((pthread_mutex_t *)mutex));
}

int mtx_unlock(mtx_t *mutex)
{
    return result_of(pthread_mutex_unlock((pthread_mutex_t *)mutex));
}

int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    return result_of(pthread_cond_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex));
}

int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *until)
{
    return result_of(
        pthread_cond_timedwait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, until));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
