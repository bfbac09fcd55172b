/* Threads, and waiting by the steady clock. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/* A thread that cannot be started is a crash, like memory that cannot be had. */
void thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

void condition_init(pthread_cond_t *condition);
/* With the mutex held. `until_us` is by clock_steady_us(); UINT64_MAX waits without a limit. */
void condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t until_us);
