/* A vocabulary: the values of one feature, and how often each occurs, in bounded memory.
 *
 * It is exact until it is full. Each time it fills up it forgets the rarer half of the values, as
 * in lossy counting. Then no count is too high, none is more than `shortfall` too low, and no value
 * that occurs more than `shortfall` times is missing. */
#pragma once

#include <stdio.h>

#include "record/example.h"
#include "util/intern_table.h"

struct vocabulary {
    struct slice feature; /* borrowed */
    size_t size_max;
    bool has_feature; /* some record had it */
    uint64_t shortfall;
    struct intern_table values; /* each is its kind, as one byte, and then its bytes */
    struct buffer key;
};

void vocabulary_init(struct vocabulary *vocabulary, struct slice feature, size_t size_max);
void vocabulary_release(struct vocabulary *vocabulary);
/* Counts the feature's values in the context and in every step, leaving out the overlap. */
void vocabulary_add(struct vocabulary *vocabulary, const struct example *example);

/* Most frequent first, then by value: lines of count, tab and value, or one line of JSON. */
void vocabulary_print(const struct vocabulary *vocabulary, bool as_json, FILE *to);
