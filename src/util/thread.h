/* Starting threads, and waiting for a condition until a time by the steady clock. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/* Aborts if the thread cannot be started, as a failed allocation does. */
void thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

/* Call with the mutex held. `until_us` is by clock_steady_us(); UINT64_MAX means no limit. */
void condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t until_us);
