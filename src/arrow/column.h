/* A column: the values of one feature in many records, laid out as Arrow wants them.
 *
 * From the outside in, its type is: a list of steps, for a step feature; a list, if the shape
 * starts with -1; a fixed-size list for each other dimension; and then int64, timestamp, float32,
 * string or binary. A row is null where the record lacks the feature. Nothing within a row is. */
#pragma once

#include "arrow/array.h"
#include "record/view.h"

/* Zero it before the first row. Each buffer of offsets holds int32_t. */
struct arrow_column {
    size_t row_count;
    size_t null_count;
    struct buffer validity;
    struct buffer step_offsets;
    struct buffer ragged_offsets;
    struct buffer string_offsets;
    struct buffer data; /* the numbers, or the bytes of the strings */
};

void arrow_column_release(struct arrow_column *column);

/* Adds a row. It fails for a string that is not UTF-8, and beyond 2 GiB, where the offsets end. The
 * column is then only fit to be released. */
bool arrow_column_add(struct arrow_column *column, const struct cells *cells, struct error *error);

/* In bytes. */
size_t arrow_column_size(const struct arrow_column *column);

/* Moves the rows into `array`, and leaves the column empty. `cells` is only read for its feature.
 */
void arrow_column_finish(struct arrow_column *column, const struct cells *cells,
                         struct ArrowArray *array);
