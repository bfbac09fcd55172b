#include "util/tree.h"

#include "support/unit.h"
#include "util/alloc.h"

#define NODES 300

/* The same nodes in a tree and in a sorted array. */
struct pair {
    struct tree tree;
    struct tree_node *sorted[NODES];
    size_t count;
};

static void insert(struct pair *pair, int64_t key)
{
    size_t at = pair->count++;
    for (; at > 0 && pair->sorted[at - 1]->key > key; at--)
        pair->sorted[at] = pair->sorted[at - 1];
    pair->sorted[at] = alloc_bytes(sizeof(struct tree_node));
    bool appends = at == pair->count - 1 && key % 2 == 0;
    (appends ? tree_append : tree_insert)(&pair->tree, pair->sorted[at], key);
}

static void remove_at(struct pair *pair, size_t at)
{
    tree_remove(&pair->tree, pair->sorted[at]);
    free(pair->sorted[at]);
    for (pair->count--; at < pair->count; at++)
        pair->sorted[at] = pair->sorted[at + 1];
}

static void release(struct tree_node *node, void *context)
{
    struct pair *pair = context;
    ck_assert_ptr_eq(node, pair->sorted[0]);
    free(node);
    pair->count--;
    for (size_t i = 0; i < pair->count; i++)
        pair->sorted[i] = pair->sorted[i + 1];
}

static void replace_at(struct pair *pair, size_t at)
{
    struct tree_node *node = alloc_bytes(sizeof *node);
    tree_replace(&pair->tree, pair->sorted[at], node);
    free(pair->sorted[at]);
    pair->sorted[at] = node;
}

static bool agrees(const struct pair *pair, int64_t key)
{
    const struct tree_node *floor = NULL;
    const struct tree_node *node = tree_first(&pair->tree);
    for (size_t i = 0; i < pair->count; i++, node = tree_next(node)) {
        if (node != pair->sorted[i] || node != tree_at(&pair->tree, i))
            return false;
        floor = node->key <= key ? node : floor;
    }
    return !node && !tree_at(&pair->tree, pair->count) && tree_count(&pair->tree) == pair->count &&
           tree_floor(&pair->tree, key) == floor;
}

START_TEST(it_agrees_with_a_sorted_array_that_keeps_ties_in_order)
{
    uint64_t seed = (uint64_t)_i;
    struct pair pair = {0};
    for (size_t turn = 0; turn < 1000; turn++) {
        uint64_t choice = unit_random(&seed, 5);
        if (pair.count == 0 || (choice < 3 && pair.count < NODES))
            insert(&pair, (int64_t)unit_random(&seed, 100) - 50);
        else
            (choice == 3 ? replace_at : remove_at)(&pair, unit_random(&seed, pair.count));
        ck_assert(agrees(&pair, (int64_t)unit_random(&seed, 120) - 60));
    }
    while (pair.count > 0)
        remove_at(&pair, 0);
    ck_assert_ptr_null(pair.tree.root);
}
END_TEST

START_TEST(it_works_as_a_queue)
{
    uint64_t seed = (uint64_t)_i;
    struct pair pair = {0};
    for (int64_t key = 0; key < 2000; key++) {
        insert(&pair, key / 3);
        if (pair.count == NODES || unit_random(&seed, 40) == 0) {
            size_t count = unit_random(&seed, pair.count) + 1, left = pair.count - count;
            tree_prefetch(&pair.tree, count);
            tree_remove_first(&pair.tree, count, release, &pair);
            ck_assert_uint_eq(pair.count, left);
        }
        ck_assert(agrees(&pair, key / 4));
    }
    tree_remove_first(&pair.tree, pair.count, release, &pair);
    ck_assert_ptr_null(pair.tree.root);
}
END_TEST

static size_t height(const struct tree_node *node)
{
    if (!node)
        return 0;
    size_t left = height(node->children[0]);
    size_t right = height(node->children[1]);
    return 1 + MAX(left, right);
}

/* A random tree of this size is about 40 high, and the odds of 100 are below 1e-20. */
START_TEST(it_stays_shallow_for_keys_in_order_and_for_joins)
{
    size_t count = 100000;
    struct tree_node *nodes = alloc_zeroed(count, sizeof *nodes);
    struct tree tree = {0};
    for (size_t i = 0; i < count / 2; i++)
        (i < count / 4 ? tree_insert : tree_append)(&tree, &nodes[i], (int64_t)i);
    for (size_t i = count / 2; i < count; i++) {
        struct tree one = {0};
        tree_insert(&one, &nodes[i], (int64_t)i);
        tree_append_all(&tree, &one);
    }
    ck_assert_uint_lt(height(tree.root), 100);
    size_t index = 0;
    TREE_EACH (node, &tree)
        index += node == &nodes[index] && tree_at(&tree, index) == node;
    ck_assert_uint_eq(index, count);
    free(nodes);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, it_agrees_with_a_sorted_array_that_keeps_ties_in_order, 1, 4);
    tcase_add_loop_test(tests, it_works_as_a_queue, 1, 4);
    tcase_add_test(tests, it_stays_shallow_for_keys_in_order_and_for_joins);
}
