/* How many different values a stream of any length holds, in at most 32 KiB.
 *
 * Few values are counted by their 64-bit hashes. More are estimated by a HyperLogLog sketch, whose
 * standard error is 0.8%. The same values always give the same answer. Pure. */
#pragma once

#include "util/slice.h"

#define DISTINCT_EXACT_MAX 2048

/* A zeroed struct has seen nothing. */
struct distinct {
    uint64_t *hashes; /* open addressing; 0 is an empty slot */
    size_t slot_count;
    size_t count;
    uint8_t *ranks; /* the sketch, which replaces the hashes */
};

void distinct_release(struct distinct *distinct);
void distinct_add(struct distinct *distinct, struct slice value);
uint64_t distinct_count(const struct distinct *distinct);

static inline bool distinct_is_exact(const struct distinct *distinct)
{
    return !distinct->ranks;
}
