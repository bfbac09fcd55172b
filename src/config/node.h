/* Nodes: a YAML document as a tree that knows where each value stands, so that any check can name
 * file, line and key. A node owns its items and its text. */
#pragma once

#include "util/buffer.h"
#include "util/error.h"

enum node_kind {
    NODE_NULL,
    NODE_SCALAR,
    NODE_LIST,
    NODE_MAP,
};

struct node {
    enum node_kind kind;
    struct node *parent;
    char *key;   /* in a map; for the root, the file's name */
    size_t line; /* from 1; in a map, that of the key */

    char *text;    /* of a scalar: UTF-8 */
    bool is_plain; /* written without quotes */

    struct node **items; /* of a list or map, in the order of the file */
    size_t count;

    bool is_stored; /* of the root: seqd wrote this document, after it had passed the checks */
};

struct node *node_new(enum node_kind kind, size_t line);
void node_free(struct node *node);

/* The parent takes the item. `key` is copied, and is NULL for a list. */
void node_add(struct node *parent, const char *key, struct node *item);
/* NULL if `map` is NULL, is no map, or lacks the key. */
struct node *node_find(const struct node *map, const char *key);
/* Harmless if the map lacks the key. */
void node_remove(struct node *map, const char *key);

bool node_is_stored(const struct node *node);

/* These return false. The first puts `seqd.yaml:14: streams.clicks.close.idle` before the error's
 * message; the others set the message too. */
bool node_blame(const struct node *node, struct error *error);
bool node_fail(const struct node *node, struct error *error, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* `expected <what>, got a list`. */
bool node_expected(const struct node *node, const char *what, struct error *error);
