/* CSV columns: a header to the fields that a stream reads, and then each row to their values.
 *
 * A cell has no type of its own, so the feature that reads it decides whether `NA` is
 * absent, `2,6` a number and `[1, 2]` a list. */
#pragma once

#include "codec/csv/number.h"
#include "codec/csv/rows.h"
#include "codec/json/reader.h"
#include "schema/stream.h"

struct csv_columns {
    struct csv_hint hint;
    const struct fields *fields;
    unsigned *readings; /* for each field, the ways in which features read it */
    struct csv_row header;
    uint32_t *field_of; /* for each column; FIELD_NONE if nothing reads it */
    bool has_paths;     /* a path goes on inside one of the columns */
    struct csv_marks marks;
    struct refusal *refusal;
    struct buffer numbers; /* scratch, as is the next (codec/scratch.h) */
    struct buffer lists;
    struct json_reader json;
    struct value *list_values;

    /* Of the last row: cells that have something in them, under names that nothing reads. */
    struct unknown_fields unknown;
};

/* `fields` is sealed. The arguments must outlive the columns. */
void csv_columns_init(struct csv_columns *columns, const struct stream *stream,
                      const struct fields *fields, struct scratch *scratch,
                      struct refusal *refusal);
void csv_columns_release(struct csv_columns *columns);

/* Matches the header's names with fields. Call it right after `rows` has found the header. */
bool csv_columns_bind(struct csv_columns *columns, struct csv_rows *rows, struct error *error);
/* Fills `values`, which last as long as the row. Lists are read through `json.lists`. */
bool csv_columns_read(struct csv_columns *columns, const struct csv_row *row,
                      struct reservation *reservation, struct value *values);
/* After each piece: gives back what the reservation paid for. */
void csv_columns_end(struct csv_columns *columns, struct reservation *reservation);
