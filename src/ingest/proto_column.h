/* One feature's part of a Chunk: from its Column, or the lack of one, to its cells.
 *
 * A Chunk holds its steps feature by feature, but the log holds them step by step. So this works in
 * two passes. proto_column_take_steps() checks all values of one feature and keeps their cells in
 * the rules' `steps` buffer. Once the size of the event is known, proto_column_put_cell() copies
 * them to the entry, one step at a time. Floats that need no change skip the buffer. */
#pragma once

#include "ingest/event_rules.h"
#include "ingest/proto_cell.h"
#include "ingest/proto_skip.h"
#include "schema/row.h"

/* What a feature reads when the Chunk has no value for it. */
enum column_fallback {
    FALLBACK_NONE,
    FALLBACK_RECEIVED,
    FALLBACK_KEY, /* the key's field, which a Chunk calls `session` */
};

struct proto_column {
    struct feature_rule rule;
    struct proto_cell_rule values_rule;
    enum column_fallback fallback;
    bool is_received; /* it reads nothing but the time of arrival */

    /* Of the current Chunk. */
    bool is_sent;
    struct chunk_column sent;
    enum {
        CELLS_VERBATIM, /* payloads of `size` bytes each, in the Column */
        CELLS_ENCODED,  /* a cell for each step, in the buffer */
        CELLS_CONSTANT, /* one cell for all steps, in the buffer */
    } cells;
    size_t offset; /* of the next step's payload or cell */
    size_t size;
};

void proto_column_init(struct proto_column *column, const struct stream *stream,
                       const struct feature *feature, bool is_step);
void proto_column_release(struct proto_column *column);

/* Adds the feature's cell to the context. `session` is the key as it was sent. */
bool proto_column_take_context(struct proto_column *column, struct event_rules *rules,
                               struct slice session);
/* Adds the signs of a checked Column to those of each row. */
void proto_column_add_signs(const struct proto_column *column, struct row_signs *signs,
                            size_t row_count);
/* Checks the feature in all rows that are not skipped, and adds the size of its cells to the
 * event's `steps.size`. `signs` has those of each row, or is NULL if all are steps. */
bool proto_column_take_steps(struct proto_column *column, struct event_rules *rules,
                             struct slice session, const struct step_mask *mask,
                             const struct row_signs *signs);

/* Writes the next step's cell, and returns its end. */
static inline uint8_t *proto_column_put_cell(struct proto_column *column,
                                             const struct event_rules *rules, uint8_t *to)
{
    if (column->cells == CELLS_VERBATIM) {
        struct slice payload = slice_of(column->sent.last_run.data + column->offset, column->size);
        column->offset += payload.size;
        return slice_put(varint_put(to, payload.size), payload);
    }
    const uint8_t *start = rules->steps->data + column->offset;
    const uint8_t *end = row_skip_step(start, 1);
    if (column->cells == CELLS_ENCODED)
        column->offset += (size_t)(end - start);
    return slice_put(to, slice_between(start, end));
}
