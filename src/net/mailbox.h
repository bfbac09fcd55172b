/* A mailbox: how other threads hand work to an event loop.
 *
 * Any thread may post. Letters are opened on the loop, in the order in which they were posted. A
 * letter lies inside whatever it is about, so posting allocates nothing and cannot fail. */
#pragma once

#include <uv.h>

struct letter {
    struct letter *next;
    void (*open)(struct letter *letter);
};

struct mailbox {
    uv_async_t bell;
    uv_mutex_t lock;
    struct letter *first;
    struct letter **end;
};

void mailbox_open(struct mailbox *mailbox, uv_loop_t *loop);
/* On the loop, once no further letter can come. */
void mailbox_close(struct mailbox *mailbox);
void mailbox_post(struct mailbox *mailbox, struct letter *letter);
/* The same for letters that are linked by `next`. */
void mailbox_post_chain(struct mailbox *mailbox, struct letter *first, struct letter *last);
