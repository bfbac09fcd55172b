/* The sample: what `seqd infer` has read, as one table whatever the files' format.
 *
 * A row is an event, a step within one, or a record. A field is a column of the table, with an
 * entry for each row that gives it a value. An entry is one scalar or a list of them.
 *
 * load.h fills the table, plan.h decides what it means, and plan_print.h writes that as a config.
 * All of it runs on one thread. */
#pragma once

#include "codec/value.h"
#include "schema/csv_rules.h"
#include "tools/input/input_copy.h"
#include "util/intern_table.h"

enum sample_scalar_kind {
    SAMPLE_NULL, /* within a list */
    SAMPLE_NUMBER,
    SAMPLE_TEXT,
    SAMPLE_BOOLEAN,
    SAMPLE_CELL,    /* a CSV cell, whose text may stand for any type */
    SAMPLE_INTEGER, /* this and those below come from records; its text is an int64_t */
    SAMPLE_STRING,
    SAMPLE_FLOAT, /* this and those below have no text */
    SAMPLE_NAN,   /* or an infinity */
    SAMPLE_BYTES,
};

struct sample_scalar {
    size_t offset;
    uint32_t size;
    enum sample_scalar_kind kind;
};

struct sample_entry {
    uint32_t row;
    uint32_t first_scalar;
    uint32_t scalar_count;
};

struct shape {
    size_t rank;
    int64_t sizes[FEATURE_RANK_MAX]; /* the first may be -1 */
};

struct sample_field {
    char *path;
    char *label;      /* the name that guesses go by: without a type after it, or a pair's key */
    const char *flaw; /* why no feature can read it, or NULL */
    struct buffer entries;
    struct shape shape;
    bool has_shape; /* an empty list does not decide the shape */
    bool has_empty_list;
    bool has_objects;
    bool has_pairs;     /* a list of keys and values, each of which is a field of its own */
    bool is_unnameable; /* `from` cannot name it */
    bool is_duplicate;  /* it stands twice in one header */
    bool is_derived;    /* seqd adds it to records by itself */
    bool is_numeric;    /* its path says that it holds numbers, even if they are quoted */
    bool is_numbered;   /* a column of a table with no header, so its name means nothing */
    bool is_beside_steps;
    bool is_within_steps;
    bool has_non_csv_value; /* from JSON or records */
};

enum row_kind {
    ROW_FLAT, /* an event whose fields may be context or a step */
    ROW_HEAD, /* an event or record that holds steps, which are the next rows */
    ROW_STEP,
};

struct sample_row {
    enum row_kind kind;
    uint32_t file;
    bool has_end; /* it has `_end`, true or not */
    bool ends;
};

struct sample {
    struct intern_table fields; /* by path, in the order of their first appearance */
    struct buffer rows;
    struct buffer scalars;
    struct buffer texts;
    struct input_copy *copies; /* by file: the text of its events, for the trial */
    size_t copied_bytes;
    uint32_t file;     /* the number of the file being read; in the end, their count */
    uint64_t bad_line; /* of that file's first row that cannot be read, or 0 */
    struct error bad_row;
    size_t unnamed_columns; /* those that hold values; the most that one file has */
    size_t entry_count;     /* of all fields */
    size_t limit_bytes;     /* for sample_is_full() */
    bool is_partial;        /* reading stopped at that limit */
    bool has_records;
    bool is_flat;             /* the records are Examples, so their steps have no rows */
    bool has_other_delimiter; /* some CSV file is not divided by commas */
    bool has_table;
    struct csv_rules csv; /* as the first CSV file needs them */
    char *steps_at;       /* or NULL */
};

void sample_init(struct sample *sample);
void sample_release(struct sample *sample);
/* Whether to stop reading this file. If so, the sample is partial from then on. */
bool sample_is_full(struct sample *sample);

/* Keeps a piece of the file that is being read. */
void sample_copy_piece(struct sample *sample, const struct input_reader *input,
                       const struct input_piece *piece);
/* Passes over a row that cannot be read. The trial counts such rows. */
void sample_skip_row(struct sample *sample, uint64_t line, const struct error *cause);

/* Returns the row's number. */
uint32_t sample_add_row(struct sample *sample, enum row_kind kind);
/* Notes the row's `_end`, by the decoder's own rule. */
void sample_mark_end(struct sample *sample, uint32_t row, const struct value *flag);
/* Finds or adds a field. The pointer is valid until the next field is added. */
struct sample_field *sample_field_at(struct sample *sample, struct slice path);
void sample_add_scalar(struct sample *sample, enum sample_scalar_kind kind, struct slice text);
/* The entry is all scalars from `first_scalar` on. A field's rows come in rising order. */
void sample_add_entry(struct sample *sample, struct sample_field *field, uint32_t row,
                      uint32_t first_scalar, const struct shape *shape);

static inline uint32_t sample_row_count(const struct sample *sample)
{
    return (uint32_t)(sample->rows.size / sizeof(struct sample_row));
}

static inline struct sample_row *sample_row(const struct sample *sample, size_t number)
{
    return (struct sample_row *)sample->rows.data + number;
}

static inline uint32_t sample_scalar_count(const struct sample *sample)
{
    return (uint32_t)(sample->scalars.size / sizeof(struct sample_scalar));
}

static inline const struct sample_scalar *sample_scalar_by_number(const struct sample *sample,
                                                                  size_t number)
{
    return (const struct sample_scalar *)sample->scalars.data + number;
}

static inline struct slice sample_text(const struct sample *sample,
                                       const struct sample_scalar *scalar)
{
    return slice_of(buffer_slice(&sample->texts).data + scalar->offset, scalar->size);
}

static inline struct sample_field *sample_field_by_number(const struct sample *sample,
                                                          size_t number)
{
    return intern_table_item(&sample->fields, number);
}

static inline size_t sample_field_entry_count(const struct sample_field *field)
{
    return field->entries.size / sizeof(struct sample_entry);
}

static inline const struct sample_entry *sample_field_entry(const struct sample_field *field,
                                                            size_t number)
{
    return (const struct sample_entry *)field->entries.data + number;
}

/* An iterator over all scalars of a field. Set the first two members, and zero the rest. */
struct sample_walk {
    const struct sample *sample;
    const struct sample_field *field;
    size_t entry;
    uint32_t within;
};

/* NULL at the end. */
const struct sample_scalar *sample_walk_next(struct sample_walk *walk);
