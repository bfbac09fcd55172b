#include "config/node.h"

#include <stdarg.h>
#include <stdio.h>

#include "util/alloc.h"
#include "util/text.h"

struct node *node_new(enum node_kind kind, size_t line)
{
    struct node *node = alloc_zeroed(1, sizeof *node);
    node->kind = kind;
    node->line = line;
    return node;
}

void node_free(struct node *node)
{
    if (!node)
        return;
    for (size_t i = 0; i < node->count; i++)
        node_free(node->items[i]);
    free(node->items);
    free(node->key);
    free(node->text);
    free(node);
}

void node_add(struct node *parent, const char *key, struct node *item)
{
    /* The capacity doubles whenever the count reaches a power of two. */
    if ((parent->count & (parent->count - 1)) == 0)
        parent->items =
            alloc_resize(parent->items, MAX(2 * parent->count, 1), sizeof(struct node *));
    parent->items[parent->count++] = item;
    item->parent = parent;
    item->key = key ? alloc_text(key) : NULL;
}

static size_t index_of(const struct node *item)
{
    size_t index = 0;
    while (item->parent->items[index] != item)
        index++;
    return index;
}

struct node *node_find(const struct node *map, const char *key)
{
    for (size_t i = 0; map && map->kind == NODE_MAP && i < map->count; i++)
        if (strcmp(map->items[i]->key, key) == 0)
            return map->items[i];
    return NULL;
}

void node_remove(struct node *map, const char *key)
{
    struct node *item = node_find(map, key);
    if (!item)
        return;
    for (size_t i = index_of(item) + 1; i < map->count; i++)
        map->items[i - 1] = map->items[i];
    map->count--;
    node_free(item);
}

/* Adds the keys that lead to the node, and returns the root. */
static const struct node *add_path(struct buffer *path, const struct node *node)
{
    if (!node->parent)
        return node;
    const struct node *root = add_path(path, node->parent);
    if (node->parent->kind == NODE_LIST)
        buffer_format(path, "[%zu]", index_of(node));
    else
        buffer_format(path, "%s%s", node->parent == root ? "" : ".",
                      text_excerpt(slice_of_text(node->key)).text);
    return root;
}

bool node_is_stored(const struct node *node)
{
    while (node->parent)
        node = node->parent;
    return node->is_stored;
}

bool node_blame(const struct node *node, struct error *error)
{
    struct buffer path = {0};
    const struct node *root = add_path(&path, node);
    if (path.size > 0)
        error_prefix(error, "%s", buffer_text(&path));
    buffer_free(&path);
    return error_prefix(error, "%s:%zu", root->key, node->line);
}

bool node_fail(const struct node *node, struct error *error, const char *format, ...)
{
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_set(error, "%s", message);
    return node_blame(node, error);
}

bool node_expected(const struct node *node, const char *what, struct error *error)
{
    if (node->kind == NODE_SCALAR)
        return node_fail(node, error, "expected %s, got \"%s\"", what,
                         text_excerpt(slice_of_text(node->text)).text);
    const char *found = node->kind == NODE_NULL  ? "nothing"
                        : node->kind == NODE_MAP ? "a map"
                        : node->count > 0        ? "a list"
                                                 : "an empty list";
    return node_fail(node, error, "expected %s, got %s", what, found);
}
