/* A lexicon: gives each different run of bytes a number, from 0 in order of arrival, and keeps a
 * zeroed item of the caller's type beside it. Nothing is ever removed. One thread at a time. */
#pragma once

#include "util/buffer.h"

struct lexicon {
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
void lexicon_release(struct lexicon *lexicon);

/* Items and words stay where they are only until the next lexicon_add(). */

/* The word's item, or NULL. */
void *lexicon_find(const struct lexicon *lexicon, struct slice word);
/* The word must be new. Its number is the count before. */
void *lexicon_add(struct lexicon *lexicon, struct slice word) __attribute__((returns_nonnull));
void *lexicon_item(const struct lexicon *lexicon, size_t number) __attribute__((returns_nonnull));
struct slice lexicon_word(const struct lexicon *lexicon, size_t number);

/* The bytes in use. Up to twice as many are allocated. */
size_t lexicon_size(const struct lexicon *lexicon);
/* Bytewise, as for qsort(). */
int lexicon_compare(struct slice a, struct slice b);
