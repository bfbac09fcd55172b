#include "tools/inspect/distinct.h"

#include <math.h>
#include <xxhash.h>

#include "util/alloc.h"

#define SKETCH_BITS 14
#define SKETCH_SIZE ((size_t)1 << SKETCH_BITS)

void distinct_release(struct distinct *distinct)
{
    free(distinct->hashes);
    free(distinct->ranks);
    *distinct = (struct distinct){0};
}

static void add_to_sketch(uint8_t *ranks, uint64_t hash)
{
    uint8_t *rank = &ranks[hash >> (64 - SKETCH_BITS)];
    uint8_t own = (uint8_t)(__builtin_clzll(hash << SKETCH_BITS | SKETCH_SIZE / 2) + 1);
    *rank = MAX(*rank, own);
}

static uint64_t *find_slot(const struct distinct *distinct, uint64_t hash)
{
    for (size_t at = hash;; at++) {
        uint64_t *slot = &distinct->hashes[at & (distinct->slot_count - 1)];
        if (*slot == 0 || *slot == hash)
            return slot;
    }
}

static void grow(struct distinct *distinct)
{
    struct distinct old = *distinct;
    distinct->slot_count = MAX(old.slot_count * 2, 16);
    distinct->hashes = alloc_zeroed(distinct->slot_count, sizeof *distinct->hashes);
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.hashes[i])
            *find_slot(distinct, old.hashes[i]) = old.hashes[i];
    free(old.hashes);
}

static void start_sketch(struct distinct *distinct)
{
    uint8_t *ranks = alloc_zeroed(SKETCH_SIZE, 1);
    for (size_t i = 0; i < distinct->slot_count; i++)
        if (distinct->hashes[i])
            add_to_sketch(ranks, distinct->hashes[i]);
    distinct_release(distinct);
    distinct->ranks = ranks;
}

void distinct_add(struct distinct *distinct, struct slice value)
{
    uint64_t hash = XXH3_64bits(value.data, value.size);
    hash += hash == 0;
    if (distinct->hashes && *find_slot(distinct, hash))
        return;
    if (distinct->hashes && distinct->count == DISTINCT_EXACT_MAX)
        start_sketch(distinct);
    if (distinct->ranks) {
        add_to_sketch(distinct->ranks, hash);
        return;
    }
    if (!distinct->hashes || distinct->count * 2 >= distinct->slot_count)
        grow(distinct);
    *find_slot(distinct, hash) = hash;
    distinct->count++;
}

/* The term for the empty registers in Ertl's estimator, which needs no table of biases. */
static double weigh_empty(double fraction)
{
    double sum = fraction;
    for (int i = 0; i < 40; i++) {
        fraction *= fraction;
        sum += ldexp(fraction, i);
    }
    return sum;
}

uint64_t distinct_count(const struct distinct *distinct)
{
    if (!distinct->ranks)
        return distinct->count;
    double size = SKETCH_SIZE, empty = 0, sum = 0;
    for (size_t i = 0; i < SKETCH_SIZE; i++) {
        empty += distinct->ranks[i] == 0;
        sum += distinct->ranks[i] ? ldexp(1, -distinct->ranks[i]) : 0;
    }
    double estimate = size * size / (2 * M_LN2 * (sum + size * weigh_empty(empty / size)));
    return (uint64_t)llround(fmax(estimate, DISTINCT_EXACT_MAX + 1));
}
