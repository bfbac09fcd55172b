/* An intern table: numbers each distinct key from 0, in order of arrival, and keeps an item of the
 * caller's type for it, zeroed at first. Nothing is ever removed. One thread at a time. */
#pragma once

#include "util/buffer.h"

struct intern_table {
    size_t item_size; /* set this, and zero the rest */
    size_t count;

    struct buffer keys;
    struct buffer ends; /* a size_t for each key */
    struct buffer items;
    uint32_t *slots; /* a key's number plus 1, or 0 */
    size_t slot_count;
    uint64_t seed;
};

/* Leaves an empty table for the same items. */
void intern_table_release(struct intern_table *table);

/* Pointers to items and keys are valid only until the next intern_table_add(). */

/* The key's item, or NULL. */
void *intern_table_find(const struct intern_table *table, struct slice key);
/* The key's item, which is added if the key is new. Its number is then the old value of `count`. */
void *intern_table_add(struct intern_table *table, struct slice key)
    __attribute__((returns_nonnull));
void *intern_table_item(const struct intern_table *table, size_t number)
    __attribute__((returns_nonnull));
struct slice intern_table_key(const struct intern_table *table, size_t number);

/* The bytes in use. Up to twice as many are allocated. */
size_t intern_table_size(const struct intern_table *table);
