/* A circular, doubly linked list whose links lie inside the items. The head is a link too. */
#pragma once

#include <stdbool.h>

#include "util/macros.h"

struct link {
    struct link *next;
    struct link *previous;
};

/* The body must not remove `link`. */
#define LIST_EACH(link_name, head)                                                                 \
    for (struct link * (link_name) = (head)->next; (link_name) != (head);                          \
         (link_name) = (link_name)->next)

static inline void list_init(struct link *link)
{
    link->next = link->previous = link;
}

/* For a head, whether the list has no items. For an item, whether it is in no list. */
static inline bool list_is_empty(const struct link *link)
{
    return link->next == link;
}

static inline void list_append(struct link *head, struct link *link)
{
    link->next = head;
    link->previous = head->previous;
    head->previous->next = link;
    head->previous = link;
}

/* Harmless for a link that is in no list. */
static inline void list_remove(struct link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

/* Moves all of `from` to the end of the list, and leaves it empty. */
static inline void list_append_all(struct link *head, struct link *from)
{
    if (list_is_empty(from))
        return;
    from->next->previous = head->previous;
    head->previous->next = from->next;
    from->previous->next = head;
    head->previous = from->previous;
    list_init(from);
}
