/* What every part of the simulation uses: dice, growing arrays, and the way to fail. */
#pragma once

#include <inttypes.h>

#include "util/alloc.h"
#include "util/buffer.h"

/* All chance comes from these, so a seed decides a whole run. Roll at most once in the arguments of
 * a call or in an initialiser: compilers differ on their order. */
struct dice {
    uint64_t state;
};

static inline uint64_t dice_roll(struct dice *dice)
{
    uint64_t mixed = dice->state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

/* Both ends are included. */
static inline uint64_t dice_between(struct dice *dice, uint64_t least, uint64_t most)
{
    return least + dice_roll(dice) % (most - least + 1);
}

/* Never true for 0. */
static inline bool dice_one_in(struct dice *dice, uint64_t odds)
{
    return odds > 0 && dice_roll(dice) % odds == 0;
}

static inline bool dice_percent(struct dice *dice, uint64_t percent)
{
    return dice_roll(dice) % 100 < percent;
}

#define DICE_PICK(dice, ...)                                                                       \
    ((const uint64_t[]){__VA_ARGS__}[dice_roll(dice) % COUNT_OF(((const uint64_t[]){__VA_ARGS__}))])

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

#define ARRAY_SORT(array, compare)                                                                 \
    ((array).count > 1 ? qsort((array).items, (array).count, sizeof *(array).items, compare)       \
                       : (void)0)

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1, 2);
#define EXPECT(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))

/* A line of the story that is told when one seed is run alone. */
void trace(const char *format, ...) PRINTF_LIKE(1, 2);
void trace_turn_on(void);

/* What the runs came across. A long run fails if one of these never happened. */
#define FIGURES(X)                                                                                 \
    X(disk_calls)                                                                                  \
    X(power_losses)                                                                                \
    X(kills)                                                                                       \
    X(crashes_in_recovery)                                                                         \
    X(clean_stops)                                                                                 \
    X(injected_errors)                                                                             \
    X(failed_syncs)                                                                                \
    X(writes_to_a_full_disk)                                                                       \
    X(short_transfers)                                                                             \
    X(requests_acknowledged)                                                                       \
    X(requests_refused)                                                                            \
    X(requests_unanswered)                                                                         \
    X(unanswered_but_stored)                                                                       \
    X(duplicates_logged)                                                                           \
    X(reloads)                                                                                     \
    X(flushes)                                                                                     \
    X(checkpoints)                                                                                 \
    X(compactions)                                                                                 \
    X(recoveries)                                                                                  \
    X(cuts_for_memory)                                                                             \
    X(cuts_for_schema)                                                                             \
    X(files)                                                                                       \
    X(files_taken)                                                                                 \
    X(manifest_lines)                                                                              \
    X(indexes)                                                                                     \
    X(records_in_splits)                                                                           \
    X(records)                                                                                     \
    X(steps)

struct figures {
#define X(name) uint64_t name;
    FIGURES(X)
#undef X
};

extern struct figures figures;
