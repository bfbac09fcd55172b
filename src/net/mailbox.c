#include "net/mailbox.h"

#include <stdbool.h>

#include "util/macros.h"

static void on_wakeup(uv_async_t *wakeup)
{
    struct mailbox *mailbox = CONTAINER_OF(wakeup, struct mailbox, wakeup);
    pthread_mutex_lock(&mailbox->lock);
    struct mailbox_message *message = mailbox->first;
    mailbox->first = NULL;
    mailbox->end = &mailbox->first;
    pthread_mutex_unlock(&mailbox->lock);

    while (message) {
        struct mailbox_message *next = message->next;
        message->handle(message);
        message = next;
    }
}

void mailbox_open(struct mailbox *mailbox, uv_loop_t *loop)
{
    *mailbox = (struct mailbox){.lock = PTHREAD_MUTEX_INITIALIZER, .end = &mailbox->first};
    int status = uv_async_init(loop, &mailbox->wakeup, on_wakeup);
    assert(status == 0);
}

void mailbox_close(struct mailbox *mailbox)
{
    uv_close((uv_handle_t *)&mailbox->wakeup, NULL);
}

void mailbox_post(struct mailbox *mailbox, struct mailbox_message *message)
{
    mailbox_post_chain(mailbox, message, message);
}

void mailbox_post_chain(struct mailbox *mailbox, struct mailbox_message *first,
                        struct mailbox_message *last)
{
    last->next = NULL;
    pthread_mutex_lock(&mailbox->lock);
    bool was_empty = !mailbox->first;
    *mailbox->end = first;
    mailbox->end = &last->next;
    /* This is under the lock, or the loop could handle its last message and close the handle
     * first. */
    if (was_empty)
        uv_async_send(&mailbox->wakeup);
    pthread_mutex_unlock(&mailbox->lock);
}
