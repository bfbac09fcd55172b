/* A normalized record: the declared features of one record, in a form that is the same whichever
 * layout or writer the record had. Conversion and comparison both work on this form.
 *
 * Reading checks kinds, shapes and the number of steps against the stream, and fills in defaults.
 * It needs none of the features that seqd adds. The key and required context may be absent, as they
 * are in other writers' records and under _incomplete. One struct is reused for many records. */
#pragma once

#include "schema/stream.h"
#include "tools/migrate/values.h"

/* The values of one feature. A context feature has one cell; a step feature, one for each step. */
struct feature_cells {
    const struct feature *feature;
    char *lengths_name; /* of a step feature whose shape starts with -1; else NULL */
    bool is_present;
    bool is_defaulted;
    struct buffer payload; /* all cells, joined */
    struct buffer ends;    /* of each cell in the payload, as size_t */
};

struct normalized_record {
    const struct stream *stream;
    bool has_key;
    struct buffer key;              /* as text, so that 42 and "42" are one key */
    struct feature_cells *features; /* the stream's context features, then its step features */
    size_t feature_count;
    size_t step_count;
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
