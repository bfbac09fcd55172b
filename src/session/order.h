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
/* Frees the arrays if an unusually long part has made them large. */
void order_shrink(struct order *order);

/* What a step sorts by, in a stream that has `order_by`. */
int64_t order_key_of_step(const struct stream *stream, const uint8_t *step);

/* Sorts by `order_by`, and keeps arrival order for ties. NaN sorts last. */
void order_sort(struct order *order, const struct stream *stream, const uint8_t *rows,
                size_t count);

/* Of the sorted steps from `first` on, the first that follows a gap; else `count`. */
size_t order_find_gap(const struct order *order, const struct stream *stream, size_t first,
                      size_t count);
