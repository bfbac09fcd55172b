/* A sorted tree whose nodes lie inside the items, and which finds a node by key or by index.
 *
 * It is a treap: a search tree by key, and a heap by a priority that is as good as random. So every
 * operation takes logarithmic time whatever the order of the keys, and two trees are joined as
 * cheaply. Its shape depends on addresses, but nothing that it returns does. It allocates nothing.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/macros.h"

struct tree_node {
    struct tree_node *parent;
    struct tree_node *children[2];
    int64_t key;    /* it may be changed in the tree, if that keeps the order */
    uint32_t count; /* of this node and all below it */
    uint32_t priority;
};

/* A zeroed struct is an empty tree. It may be moved. */
struct tree {
    struct tree_node *root;
};

/* The body must not remove `node`. */
#define TREE_EACH(node_name, tree)                                                                 \
    for (struct tree_node * (node_name) = tree_first(tree); (node_name);                           \
         (node_name) = tree_next(node_name))

static inline size_t tree_count(const struct tree *tree)
{
    return tree->root ? tree->root->count : 0;
}

/* These return NULL if there is no such node. */
struct tree_node *tree_at(const struct tree *tree, size_t index);
struct tree_node *tree_first(const struct tree *tree);
struct tree_node *tree_next(const struct tree_node *node);
/* The last node whose key is at most this one. */
struct tree_node *tree_floor(const struct tree *tree, int64_t key);

/* Prepares for a walk over the first nodes, by fetching many of them into the cache. */
void tree_prefetch(const struct tree *tree, size_t count);

/* Puts the node after all others of its key. */
void tree_insert(struct tree *tree, struct tree_node *node, int64_t key);
/* The same, but `precedes` orders the nodes of one key. */
void tree_insert_by(struct tree *tree, struct tree_node *node, int64_t key,
                    bool (*precedes)(const struct tree_node *, const struct tree_node *));
/* As tree_insert(), but faster. No key in the tree may be higher. */
void tree_append(struct tree *tree, struct tree_node *node, int64_t key);
void tree_remove(struct tree *tree, struct tree_node *node);
/* Removes so many nodes, which it must have, and hands each to `release`, which may free it. */
typedef void tree_release(struct tree_node *node, void *context);
void tree_remove_first(struct tree *tree, size_t count, tree_release *release, void *context);
/* Gives `node` the key and the position of `old`, which leaves the tree. */
void tree_replace(struct tree *tree, struct tree_node *old, struct tree_node *node);
/* Moves all of `from`, which must have no lower key, to the end of the tree. */
void tree_append_all(struct tree *tree, struct tree *from);
