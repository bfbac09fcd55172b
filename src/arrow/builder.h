/* The builder: turns records into Arrow record batches, with a row for each record and a column for
 * each feature that was asked for. One thread at a time.
 *
 *     while (!arrow_builder_is_full(builder) && ...)
 *         arrow_builder_add(builder, &example, error);
 *     arrow_builder_finish(builder, &batch);
 */
#pragma once

#include "arrow/array.h"
#include "record/example.h"

/* A batch is full at this size, however few its rows. */
#define ARROW_BATCH_BYTES (16 * MIB)

struct arrow_field {
    struct feature feature; /* its name, type, shape and default */
    bool is_step;
};

struct arrow_settings {
    const struct arrow_field *fields; /* they must outlive the builder */
    size_t field_count;
    /* The first fields become columns. The others only help to count a record's steps. */
    size_t column_count;
    /* Of the stream's schema that the fields are from. With 0 they are from a survey, and records
     * are read loosely (record/view.h). */
    uint64_t version;
    size_t rows_max;
};

struct arrow_builder;

struct arrow_builder *arrow_builder_new(struct arrow_settings settings);
void arrow_builder_free(struct arrow_builder *builder);

/* The message does not name the record. After a failure the builder is only fit to be freed. */
bool arrow_builder_add(struct arrow_builder *builder, const struct example *example,
                       struct error *error);
bool arrow_builder_is_full(const struct arrow_builder *builder);
/* Moves the rows so far into `batch`, a struct array of the columns. */
void arrow_builder_finish(struct arrow_builder *builder, struct ArrowArray *batch);
