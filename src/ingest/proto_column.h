/* A lane: one feature's way through a Chunk, from its Column, or the lack of one, to its cells.
 *
 * Defaults are settled here, and the ids and endings that come of a feature's values. */
#pragma once

#include "entry/entry.h"
#include "ingest/proto_cell.h"
#include "schema/row.h"

struct lane {
    struct chunk_rule rule;
    struct buffer end_payloads;
    bool is_id;
    bool is_received; /* `from: _received` */
    bool is_from_key; /* it reads the key's field, which a Chunk calls `session` */

    /* Of the current Chunk. */
    bool has_column;
    struct chunk_column column;
    enum {
        LANE_VERBATIM, /* payloads of `size` bytes each, in the Column */
        LANE_ENCODED,  /* a cell for each step, in the work's `cells` */
        LANE_CONSTANT, /* one cell for all steps, there too */
    } source;
    size_t offset; /* of the next */
    size_t size;
};

/* What the lanes of one Chunk share. The buffers are in the scratch. */
struct lane_work {
    const struct cell_setting *setting;
    struct event *event; /* has its key and its step count */
    struct buffer *payload;
    struct buffer *cells;
    struct buffer *ids;
};

void lane_init(struct lane *lane, const struct stream *stream, const struct feature *feature);
void lane_release(struct lane *lane);

/* Adds the feature's cell to the context row that is growing in `cells`. */
enum cell_outcome lane_take_context(struct lane *lane, struct lane_work *work);
/* Checks the feature in all steps, and adds its share to the size of the event's. */
bool lane_take_steps(struct lane *lane, struct lane_work *work, uint64_t *defaulted);
/* Adds the event's id, or its next step's. An empty name stands for none. */
bool lane_add_id(struct lane_work *work, struct slice name);

/* After lane_take_steps(): writes the next step's cell, and returns its end. */
static inline uint8_t *lane_put_cell(struct lane *lane, const struct lane_work *work, uint8_t *to)
{
    if (lane->source == LANE_VERBATIM) {
        struct slice payload = slice_of(lane->column.last_run.data + lane->offset, lane->size);
        lane->offset += payload.size;
        return slice_put(varint_put(to, payload.size), payload);
    }
    const uint8_t *start = work->cells->data + lane->offset;
    const uint8_t *end = row_skip_step(start, 1);
    if (lane->source == LANE_ENCODED)
        lane->offset += (size_t)(end - start);
    return slice_put(to, slice_between(start, end));
}
