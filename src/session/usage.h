/* A usage: the bytes that all streams hold of one kind, and which stream holds the most.
 *
 * Bytes are counted for every event, but the largest share is wanted only while memory is short.
 * So a change just notes that a share has moved, and the order is put right when it is asked for.
 * Neither visits the streams that have not changed. */
#pragma once

#include "util/list.h"
#include "util/tree.h"

struct usage {
    size_t bytes;
    struct tree by_size; /* every share, largest first, as of when it was last put in order */
    struct link moved;   /* those that have changed since */
};

/* One stream's part of a usage. */
struct share {
    size_t bytes;
    size_t number; /* counts the shares in the order in which they joined */
    struct tree_node by_size;
    struct link in_moved;
};

void usage_init(struct usage *usage);
/* Starts the share, at 0 bytes. It stays for as long as the usage is used. */
void usage_join(struct usage *usage, struct share *share);
/* Of equal shares, the one that joined first. There must be one. */
struct share *usage_largest(struct usage *usage);

/* To subtract, pass the negated number: unsigned arithmetic wraps. */
static inline void usage_add(struct usage *usage, struct share *share, size_t bytes)
{
    usage->bytes += bytes;
    share->bytes += bytes;
    if (list_is_empty(&share->in_moved))
        list_append(&usage->moved, &share->in_moved);
}

static inline void usage_set(struct usage *usage, struct share *share, size_t bytes)
{
    usage_add(usage, share, bytes - share->bytes);
}
