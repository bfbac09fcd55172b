#include "session/usage.h"

static struct share *share_of(const struct tree_node *node)
{
    return CONTAINER_OF(node, struct share, by_size);
}

/* A tie must not be decided by the order of the changes, which a dump does not keep. */
static bool joined_earlier(const struct tree_node *node, const struct tree_node *other)
{
    return share_of(node)->number < share_of(other)->number;
}

static void put_in_order(struct usage *usage, struct share *share)
{
    tree_insert_by(&usage->by_size, &share->by_size, -(int64_t)share->bytes, joined_earlier);
}

void usage_init(struct usage *usage)
{
    *usage = (struct usage){0};
    list_init(&usage->moved);
}

void usage_join(struct usage *usage, struct share *share)
{
    *share = (struct share){.number = tree_count(&usage->by_size)};
    list_init(&share->in_moved);
    put_in_order(usage, share);
}

struct share *usage_largest(struct usage *usage)
{
    while (!list_is_empty(&usage->moved)) {
        struct share *share = CONTAINER_OF(usage->moved.next, struct share, in_moved);
        list_remove(&share->in_moved);
        tree_remove(&usage->by_size, &share->by_size);
        put_in_order(usage, share);
    }
    return share_of(tree_first(&usage->by_size));
}
