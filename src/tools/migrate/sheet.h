/* A sheet: the declared features of one record, the same whichever layout or writer it had.
 *
 * Reading checks kinds, shapes and the number of steps against the stream, and fills defaults. It
 * needs none of the features that seqd adds. The key and required context may be absent, as they
 * are in other writers' records and under _incomplete. One sheet serves record after record. */
#pragma once

#include "schema/stream.h"
#include "tools/migrate/values.h"

/* The values of one feature. A context feature has one cell; a step feature, one for each step. */
struct track {
    const struct feature *feature;
    char *lengths_name; /* of a step feature whose shape starts with -1; else NULL */
    bool is_present;
    bool is_defaulted;
    struct buffer payload; /* all cells, joined */
    struct buffer ends;    /* of each cell in the payload, as size_t */
};

struct sheet {
    const struct stream *stream;
    bool has_key;
    struct buffer key;    /* as text, so that 42 and "42" are one key */
    struct track *tracks; /* the stream's context features, then its step features */
    size_t track_count;
    size_t step_count;
};

void sheet_init(struct sheet *sheet, const struct stream *stream);
void sheet_release(struct sheet *sheet);

/* The message names the features at fault, but not the record. */
bool sheet_read(struct sheet *sheet, const struct example *example, struct error *error);

static inline size_t track_cell_count(const struct track *track)
{
    return track->ends.size / sizeof(size_t);
}

struct slice track_cell(const struct track *track, size_t index);
