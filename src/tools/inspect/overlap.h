/* Overlap: the first steps of a window, which an earlier record held too. `seqd_overlap` says how
 * many they are. Whatever counts steps or values leaves them out, so that each counts once. Pure.
 */
#pragma once

#include "record/example.h"

/* Fails if `seqd_overlap` contradicts the rest of the record. */
bool overlap_check(const struct example *example, struct error *error);
/* 0 if the record states none, or one that fails the check. */
uint64_t overlap_steps(const struct example *example);

/* Where a feature's new values begin. At least one of the two is 0. */
struct overlap_end {
    size_t entry; /* in a feature list */
    size_t value; /* in a flat record's feature */
};

/* For one of `columns`, which are the record's context or its lists. `steps` is overlap_steps().
 * A flat record does not say which features are context, so one is taken for steps if it has
 * `_lengths`, or the same number of values for each step. */
struct overlap_end overlap_find_end(const struct example *example, const struct columns *columns,
                                    const struct column *column, uint64_t steps);
