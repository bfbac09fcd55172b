#include "util/tree.h"

#define PREFETCH_NODES_MAX 256

enum side {
    LEFT,
    RIGHT,
};

static uint32_t count_of(const struct tree_node *node)
{
    return node ? node->count : 0;
}

/* A walk comes back for the right children, so their cache misses may as well start now. */
static struct tree_node *leftmost(struct tree_node *node)
{
    for (; node && node->children[LEFT]; node = node->children[LEFT])
        __builtin_prefetch(node->children[RIGHT]);
    return node;
}

struct tree_node *tree_at(const struct tree *tree, size_t index)
{
    struct tree_node *node = tree->root;
    for (size_t before; node && (before = count_of(node->children[LEFT])) != index;) {
        bool is_after = index > before;
        index -= is_after ? before + 1 : 0;
        node = node->children[is_after];
    }
    return node;
}

struct tree_node *tree_first(const struct tree *tree)
{
    return leftmost(tree->root);
}

struct tree_node *tree_next(const struct tree_node *node)
{
    if (node->children[RIGHT])
        return leftmost(node->children[RIGHT]);
    while (node->parent && node->parent->children[RIGHT] == node)
        node = node->parent;
    return node->parent;
}

/* A walk in order waits for one cache miss after another. Level by level, the misses overlap. */
void tree_prefetch(const struct tree *tree, size_t count)
{
    if (!tree->root || count == 0)
        return;
    const struct tree_node *queue[PREFETCH_NODES_MAX];
    queue[0] = tree->root;
    count = MIN(count, PREFETCH_NODES_MAX);
    while (count_of(queue[0]->children[LEFT]) >= count)
        queue[0] = queue[0]->children[LEFT];
    for (size_t head = 0, tail = 1; head < tail; head++)
        for (enum side side = LEFT; side <= RIGHT && tail < count; side++) {
            queue[tail] = queue[head]->children[side];
            __builtin_prefetch(queue[tail]);
            tail += queue[tail] != NULL;
        }
}

struct tree_node *tree_floor(const struct tree *tree, int64_t key)
{
    struct tree_node *found = NULL;
    for (struct tree_node *node = tree->root; node; node = node->children[node->key <= key])
        if (node->key <= key)
            found = node;
    return found;
}

static void set_child(struct tree_node *parent, enum side side, struct tree_node *child)
{
    parent->children[side] = child;
    if (child)
        child->parent = parent;
}

/* Hangs `node`, which may be NULL, where `old` hangs. */
static void hang_instead(struct tree *tree, const struct tree_node *old, struct tree_node *node)
{
    struct tree_node *parent = old->parent;
    *(parent ? &parent->children[parent->children[RIGHT] == old] : &tree->root) = node;
    if (node)
        node->parent = parent;
}

/* Lifts the node above its parent, and keeps the order. */
static void rotate_up(struct tree *tree, struct tree_node *node)
{
    struct tree_node *parent = node->parent;
    enum side side = parent->children[RIGHT] == node;
    hang_instead(tree, parent, node);
    node->count = parent->count;
    set_child(parent, side, node->children[!side]);
    set_child(node, !side, parent);
    parent->count = 1 + count_of(parent->children[LEFT]) + count_of(parent->children[RIGHT]);
}

static uint32_t priority_of(const struct tree_node *node)
{
    uint64_t mixed = (uintptr_t)node * 0x9e3779b97f4a7c15;
    return (uint32_t)((mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15 >> 32);
}

void tree_insert_by(struct tree *tree, struct tree_node *node, int64_t key,
                    bool (*precedes)(const struct tree_node *, const struct tree_node *))
{
    *node = (struct tree_node){.key = key, .count = 1, .priority = priority_of(node)};
    struct tree_node **slot = &tree->root;
    for (struct tree_node *above; (above = *slot);) {
        bool is_before =
            key < above->key || (precedes && key == above->key && precedes(node, above));
        above->count++;
        node->parent = above;
        slot = &above->children[!is_before];
    }
    *slot = node;
    while (node->parent && node->parent->priority < node->priority)
        rotate_up(tree, node);
}

void tree_append(struct tree *tree, struct tree_node *node, int64_t key)
{
    *node = (struct tree_node){.key = key, .priority = priority_of(node)};
    struct tree_node **slot = &tree->root;
    for (; *slot && (*slot)->priority >= node->priority; slot = &(*slot)->children[RIGHT]) {
        node->parent = *slot;
        node->parent->count++;
    }
    node->count = 1 + count_of(*slot);
    set_child(node, LEFT, *slot);
    *slot = node;
}

void tree_insert(struct tree *tree, struct tree_node *node, int64_t key)
{
    tree_insert_by(tree, node, key, NULL);
}

/* Returns the root of all nodes of `left`, followed by those of `right`. */
static struct tree_node *join(struct tree_node *left, struct tree_node *right)
{
    if (!left || !right)
        return left ? left : right;
    if (left->priority > right->priority) {
        left->count += right->count;
        set_child(left, RIGHT, join(left->children[RIGHT], right));
        return left;
    }
    right->count += left->count;
    set_child(right, LEFT, join(left, right->children[LEFT]));
    return right;
}

void tree_remove(struct tree *tree, struct tree_node *node)
{
    hang_instead(tree, node, join(node->children[LEFT], node->children[RIGHT]));
    for (struct tree_node *above = node->parent; above; above = above->parent)
        above->count--;
}

static void release_all(struct tree_node *node, tree_release *release, void *context)
{
    for (struct tree_node *next; node; node = next) {
        release_all(node->children[LEFT], release, context);
        next = node->children[RIGHT];
        release(node, context);
    }
}

/* It goes down once. Each node on the way stays with all to its right, or goes with all to its
 * left. */
void tree_remove_first(struct tree *tree, size_t count, tree_release *release, void *context)
{
    for (struct tree_node *node = tree->root, *next; count > 0; node = next) {
        size_t before = count_of(node->children[LEFT]);
        if (count <= before) {
            node->count -= (uint32_t)count;
            next = node->children[LEFT];
            continue;
        }
        next = node->children[RIGHT];
        hang_instead(tree, node, next);
        node->children[RIGHT] = NULL;
        release_all(node, release, context);
        count -= before + 1;
    }
}

void tree_replace(struct tree *tree, struct tree_node *old, struct tree_node *node)
{
    *node = *old;
    hang_instead(tree, old, node);
    set_child(node, LEFT, old->children[LEFT]);
    set_child(node, RIGHT, old->children[RIGHT]);
}

void tree_append_all(struct tree *tree, struct tree *from)
{
    tree->root = join(tree->root, from->root);
    from->root = NULL;
}
