/* A mailbox: how other threads hand work to an event loop.
 *
 * Any thread may post. Messages are handled on the loop, in the order in which they were posted. A
 * message is embedded in the struct that it is about, so posting allocates nothing and cannot
 * fail. */
#pragma once

#include <pthread.h>
#include <uv.h>

struct mailbox_message {
    struct mailbox_message *next;
    void (*handle)(struct mailbox_message *message);
};

struct mailbox {
    uv_async_t wakeup;
    pthread_mutex_t lock;
    struct mailbox_message *first;
    struct mailbox_message **end;
};

void mailbox_open(struct mailbox *mailbox, uv_loop_t *loop);
/* On the loop, once no further message can come. */
void mailbox_close(struct mailbox *mailbox);
void mailbox_post(struct mailbox *mailbox, struct mailbox_message *message);
/* The same for messages that are linked by `next`. */
void mailbox_post_chain(struct mailbox *mailbox, struct mailbox_message *first,
                        struct mailbox_message *last);
