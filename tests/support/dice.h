/* Dice: the seeded chance of the simulation, and of the test of windows against their model. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/macros.h"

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
