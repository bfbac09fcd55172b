/* A normalized record: the key of one record, and a view of its declared features (record/view.h)
 * whose values are copied into payloads. Conversion and comparison both work on this form.
 *
 * The key may be absent, as it is in other writers' records. One struct is reused for many
 * records. */
#pragma once

#include "record/view.h"
#include "schema/stream.h"
#include "tools/migrate/values.h"

struct feature_cells {
    const struct cells *source; /* its items go with the example; the rest stays */
    struct buffer payload;      /* all cells, joined */
    struct buffer ends;         /* of each cell in the payload, as size_t */
};

struct normalized_record {
    const struct stream *stream;
    bool has_key;
    struct buffer key;              /* as text, so that 42 and "42" are one key */
    struct feature_cells *features; /* the stream's context features, then its step features */
    struct view view;
};

void normalized_init(struct normalized_record *record, const struct stream *stream);
void normalized_release(struct normalized_record *record);

/* The message names the features at fault, but not the record. */
bool normalized_read(struct normalized_record *record, const struct example *example,
                     struct error *error);

static inline size_t normalized_cell_count(const struct feature_cells *cells)
{
    return cells->ends.size / sizeof(size_t);
}

struct slice normalized_cell(const struct feature_cells *cells, size_t index);
