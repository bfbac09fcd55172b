#include "net/mailbox.h"

#include <stdbool.h>

#include "util/macros.h"

static void on_wakeup(uv_async_t *wakeup)
{
    struct mailbox *mailbox = CONTAINER_OF(wakeup, struct mailbox, wakeup);
    uv_mutex_lock(&mailbox->lock);
    struct mailbox_message *message = mailbox->first;
    mailbox->first = NULL;
    mailbox->end = &mailbox->first;
    uv_mutex_unlock(&mailbox->lock);

    while (message) {
        struct mailbox_message *next = message->next;
        message->handle(message);
        message = next;
    }
}

void mailbox_open(struct mailbox *mailbox, uv_loop_t *loop)
{
    mailbox->first = NULL;
    mailbox->end = &mailbox->first;
    int failed = uv_mutex_init(&mailbox->lock) || uv_async_init(loop, &mailbox->wakeup, on_wakeup);
    assert(!failed);
}

static void on_closed(uv_handle_t *wakeup)
{
    uv_mutex_destroy(&CONTAINER_OF(wakeup, struct mailbox, wakeup)->lock);
}

void mailbox_close(struct mailbox *mailbox)
{
    uv_close((uv_handle_t *)&mailbox->wakeup, on_closed);
}

void mailbox_post(struct mailbox *mailbox, struct mailbox_message *message)
{
    mailbox_post_chain(mailbox, message, message);
}

void mailbox_post_chain(struct mailbox *mailbox, struct mailbox_message *first,
                        struct mailbox_message *last)
{
    last->next = NULL;
    uv_mutex_lock(&mailbox->lock);
    bool was_empty = !mailbox->first;
    *mailbox->end = first;
    mailbox->end = &last->next;
    /* This is under the lock, or the loop could handle its last message and close the handle
     * first. */
    if (was_empty)
        uv_async_send(&mailbox->wakeup);
    uv_mutex_unlock(&mailbox->lock);
}
