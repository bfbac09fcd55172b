/* A lexicon: gives each different run of bytes a number, from 0 in order of arrival, and keeps a
 * zeroed item of the caller's type beside it. Nothing is ever removed. One thread at a time. */
#pragma once

#include "util/buffer.h"

struct intern_table {
    size_t item_size; /* set this, and zero the rest */
    size_t count;

    struct buffer words;
    struct buffer ends; /* a size_t for each word */
    struct buffer items;
    uint32_t *slots; /* a word's number plus 1, or 0 */
    size_t slot_count;
    uint64_t seed;
};

/* Leaves an empty lexicon for the same items. */
void intern_table_release(struct intern_table *intern_table);

/* Items and words stay where they are only until the next intern_table_add(). */

/* The word's item, or NULL. */
void *intern_table_find(const struct intern_table *intern_table, struct slice word);
/* The word must be new. Its number is the count before. */
void *intern_table_add(struct intern_table *intern_table, struct slice word)
    __attribute__((returns_nonnull));
void *intern_table_item(const struct intern_table *intern_table, size_t number)
    __attribute__((returns_nonnull));
struct slice intern_table_key(const struct intern_table *intern_table, size_t number);

/* The bytes in use. Up to twice as many are allocated. */
size_t intern_table_size(const struct intern_table *intern_table);
/* Bytewise, as for qsort(). */
int intern_table_compare(struct slice a, struct slice b);
