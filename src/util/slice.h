/* A slice: a view of bytes that someone else owns. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "util/macros.h"

struct slice {
    const uint8_t *data;
    size_t size;
};

/* The arguments for a "%.*s". */
#define SLICE_PRINTF(slice) (int)(slice).size, (const char *)(slice).data

static inline struct slice slice_of(const void *data, size_t size)
{
    return (struct slice){data, size};
}

static inline struct slice slice_of_text(const char *text)
{
    return slice_of(text, strlen(text));
}

static inline struct slice slice_between(const uint8_t *start, const uint8_t *end)
{
    return slice_of(start, (size_t)(end - start));
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Orders slices bytewise, as for qsort(). */
static inline int slice_compare(struct slice a, struct slice b)
{
    int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool slice_is(struct slice slice, const char *text)
{
    return slice_equal(slice, slice_of_text(text));
}

/* The same, whatever the case of ASCII letters. */
static inline bool slice_is_caseless(struct slice slice, const char *text)
{
    return slice.size == strlen(text) &&
           strncasecmp((const char *)slice.data, text, slice.size) == 0;
}

static inline bool slice_starts_with(struct slice slice, const char *text)
{
    return slice.size >= strlen(text) && slice_is(slice_of(slice.data, strlen(text)), text);
}

/* Whether `at` points into the slice, or to its end. */
static inline bool slice_contains(struct slice slice, const uint8_t *at)
{
    return (uintptr_t)at - (uintptr_t)slice.data <= slice.size;
}

/* Copies the slice to `to`, and returns the end of the copy. */
static inline uint8_t *slice_put(uint8_t *to, struct slice slice)
{
    if (slice.size > 0)
        memcpy(to, slice.data, slice.size);
    return to + slice.size;
}

/* Starts fetching the slice into the cache, or just the first `most` bytes of a long one. */
ALWAYS_INLINE void slice_prefetch(struct slice slice, size_t most)
{
    for (size_t at = 0; at < MIN(slice.size, most); at += CACHE_LINE)
        __builtin_prefetch(slice.data + at);
}

/* Where a slice is of a small array, GCC warns of the branches for sizes that it never has. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif

/* Copies `size` bytes as two blocks that may overlap: the first `block` of them, and the last. */
ALWAYS_INLINE void slice_copy_ends(uint8_t *to, const uint8_t *from, size_t size, size_t block)
{
    memcpy(to, from, block);
    memcpy(to + size - block, from + size - block, block);
}

/* As slice_put(), for a hot loop whose slices are mostly so short that a call to memcpy() would
 * cost more than the copy. It touches no byte beyond either end. */
ALWAYS_INLINE uint8_t *slice_put_short(uint8_t *to, struct slice slice)
{
    const uint8_t *from = slice.data;
    size_t size = slice.size;
    if (size >= 4 && size <= 16) {
        /* Four blocks cover all of these sizes, so that words of mixed length take one branch. */
        size_t inner = size / 8 * 4;
        slice_copy_ends(to, from, size, 4);
        memcpy(to + inner, from + inner, 4);
        memcpy(to + size - 4 - inner, from + size - 4 - inner, 4);
    } else if (size < 4) {
        if (size > 1)
            slice_copy_ends(to, from, size, 2);
        else if (size > 0)
            *to = *from;
    } else if (size <= 32) {
        slice_copy_ends(to, from, size, 16);
    } else if (size <= 64) {
        slice_copy_ends(to, from, size, 32);
    } else {
        memcpy(to, from, size);
    }
    return to + size;
}

/* Compares as slice_copy_ends() copies. */
ALWAYS_INLINE bool slice_ends_are_equal(const uint8_t *a, const uint8_t *b, size_t size,
                                        size_t block)
{
    return memcmp(a, b, block) == 0 && memcmp(a + size - block, b + size - block, block) == 0;
}

/* As slice_equal(), for such a loop. */
ALWAYS_INLINE bool slice_equal_short(struct slice a, struct slice b)
{
    if (a.size != b.size)
        return false;
    if (a.size < 4 || a.size > 16)
        return slice_equal(a, b);
    return a.size < 8 ? slice_ends_are_equal(a.data, b.data, a.size, 4)
                      : slice_ends_are_equal(a.data, b.data, a.size, 8);
}

#pragma GCC diagnostic pop
