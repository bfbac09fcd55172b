/* The commit queue: all that waits for the commit thread, or with Kafka for the sender, which takes
 * its place. Any thread may add to it, and none waits for the disk in doing so. It needs no bound
 * of its own, since submissions are charged to the memory budget. */
#pragma once

#include "backend/queue.h"
#include "config/config.h"
#include "util/thread.h"

/* A frame is read back whole, so it is kept this small, unless one entry is larger. */
#define GROUP_BYTES (2 * MIB)

/* What can be asked of the commit thread besides submissions. */
enum commit_request {
    COMMIT_TICK = 1,  /* write a frame even if there is nothing else for it */
    COMMIT_CHECK = 2, /* look again whether events must be refused */
    COMMIT_STOP = 4,  /* commit what is left, and end */
};

struct commit_queue {
    pthread_cond_t wake;
    pthread_mutex_t mutex; /* guards the rest */
    struct queue submissions;
    _Atomic size_t count; /* may be read without the mutex */
    size_t bytes;
    int64_t order;        /* of the latest submission */
    size_t awaited_count; /* the commit thread sleeps until this many are there; 0 if it is awake */
    unsigned requests;
    const struct config *new_config;
};

#define COMMIT_QUEUE_EMPTY                                                                         \
    ((struct commit_queue){PTHREAD_COND_INITIALIZER, .mutex = PTHREAD_MUTEX_INITIALIZER})

/* What goes into one frame. */
struct commit_group {
    struct queue submissions;
    size_t bytes;
    const struct config *new_config; /* to be logged ahead of them, or NULL; the taker frees it */
    bool wants_tick;
    bool is_last;
};

void commit_queue_submit(struct commit_queue *queue, struct submission *first);
/* A `new_config` may be NULL. It is held until it is taken, and no other may come before that. */
void commit_queue_request(struct commit_queue *queue, enum commit_request request,
                          const struct config *new_config);

/* The rest is for the commit thread. This waits until `gather_until_us` for the `expected` number
 * of submissions, and then until `idle_until_us` for anything at all. */
void commit_queue_wait(struct commit_queue *queue, size_t expected, uint64_t gather_until_us,
                       uint64_t idle_until_us);
/* Takes up to `most_bytes` of entries, but at least one submission if there is any. */
void commit_queue_take(struct commit_queue *queue, size_t most_bytes, struct commit_group *group);
