/* Ordering: sorts the steps of a closing part by `order_by`, and finds the gaps between them.
 *
 * The steps themselves are not moved. The result is an array of pointers to them. */
#pragma once

#include "schema/stream.h"

/* Reused from part to part. A zeroed struct is ready for use. */
struct order {
    const uint8_t **steps; /* where each step starts */
    int64_t *keys;         /* of the same steps; meaningless without `order_by` */
    size_t capacity;
};

void order_release(struct order *order);
/* Makes room for so many steps, for a caller that lists them itself. */
void order_reserve(struct order *order, size_t count);
/* Frees the arrays if an unusually long part has made them large. */
void order_shrink(struct order *order);

/* What a step sorts by, which is its *place*, in a stream that has `order_by`. */
int64_t order_key_of_step(const struct stream *stream, const uint8_t *step);

/* Sorts by `order_by`, and keeps arrival order for ties. NaN sorts last. */
void order_sort(struct order *order, const struct stream *stream, const uint8_t *rows,
                size_t count);

/* Of the sorted steps from `first` on, the first that follows a gap; else `count`. */
size_t order_find_gap(const struct order *order, const struct stream *stream, size_t first,
                      size_t count);

/* An upper bound on the gaps among steps that are not yet sorted.
 *
 * Under `close.gap` every gap starts another record, and disk space must be reserved for those
 * before the part is sorted. A step that lies within `close.gap` of an earlier one adds no gap,
 * wherever it sorts, and any other step adds at most one. So comparing each step with the one
 * that arrived before it is exact for steps that arrive in order, and an upper bound for the
 * rest. The rule holds no pointers, so it may outlive its stream. */
struct gap_rule {
    struct bound width; /* not set if the stream has no `close.gap` */
    size_t feature_index;
    bool is_float;
};

struct gap_rule gap_rule_of(const struct stream *stream);
/* How far apart two places are, in the terms of `order_by`, and whether that is more than the gap.
 */
double gap_distance(const struct gap_rule *rule, int64_t lower, int64_t higher);
bool gap_divides(const struct gap_rule *rule, int64_t lower, int64_t higher);
/* Whether these two steps may end up with a gap between them. The rule's width must be set. */
bool gap_may_part(const struct gap_rule *rule, const uint8_t *step, const uint8_t *other);
