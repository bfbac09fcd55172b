/* Growing arrays of any type, for tests. */
#pragma once

#include <string.h>

#include "util/alloc.h"

/* A zeroed one is empty. Free its `items`. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

#define ARRAY_ADD(array, ...)                                                                      \
    do {                                                                                           \
        if ((array).count == (array).capacity) {                                                   \
            (array).capacity = 2 * (array).capacity + 8;                                           \
            (array).items = alloc_resize((array).items, (array).capacity, sizeof *(array).items);  \
        }                                                                                          \
        (array).items[(array).count++] = (__VA_ARGS__);                                            \
    } while (0)

#define ARRAY_INSERT(array, index, ...)                                                            \
    do {                                                                                           \
        ARRAY_ADD(array, __VA_ARGS__);                                                             \
        memmove(&(array).items[(index) + 1], &(array).items[index],                                \
                ((array).count - 1 - (index)) * sizeof *(array).items);                            \
        (array).items[index] = (__VA_ARGS__);                                                      \
    } while (0)

#define ARRAY_REMOVE(array, index)                                                                 \
    memmove(&(array).items[index], &(array).items[(index) + 1],                                    \
            (--(array).count - (index)) * sizeof *(array).items)

/* Declares `item`, a pointer to each in turn. */
#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__(*(array).items) *item = (array).items;                                         \
         (array).count > 0 && item < (array).items + (array).count; item++)

#define ARRAY_SORT(array, compare)                                                                 \
    ((array).count > 1 ? qsort((array).items, (array).count, sizeof *(array).items, compare)       \
                       : (void)0)

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
