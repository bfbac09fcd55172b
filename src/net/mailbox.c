#include "net/mailbox.h"

#include <stdbool.h>

#include "util/macros.h"

static void on_bell(uv_async_t *bell)
{
    struct mailbox *mailbox = CONTAINER_OF(bell, struct mailbox, bell);
    uv_mutex_lock(&mailbox->lock);
    struct letter *letter = mailbox->first;
    mailbox->first = NULL;
    mailbox->end = &mailbox->first;
    uv_mutex_unlock(&mailbox->lock);

    while (letter) {
        struct letter *next = letter->next;
        letter->open(letter);
        letter = next;
    }
}

void mailbox_open(struct mailbox *mailbox, uv_loop_t *loop)
{
    mailbox->first = NULL;
    mailbox->end = &mailbox->first;
    int failed = uv_mutex_init(&mailbox->lock) || uv_async_init(loop, &mailbox->bell, on_bell);
    assert(!failed);
}

static void on_closed(uv_handle_t *bell)
{
    uv_mutex_destroy(&CONTAINER_OF(bell, struct mailbox, bell)->lock);
}

void mailbox_close(struct mailbox *mailbox)
{
    uv_close((uv_handle_t *)&mailbox->bell, on_closed);
}

void mailbox_post(struct mailbox *mailbox, struct letter *letter)
{
    mailbox_post_chain(mailbox, letter, letter);
}

void mailbox_post_chain(struct mailbox *mailbox, struct letter *first, struct letter *last)
{
    last->next = NULL;
    uv_mutex_lock(&mailbox->lock);
    bool was_empty = !mailbox->first;
    *mailbox->end = first;
    mailbox->end = &last->next;
    /* Under the lock, or the loop could open its last letter and close the bell before it rings. */
    if (was_empty)
        uv_async_send(&mailbox->bell);
    uv_mutex_unlock(&mailbox->lock);
}
