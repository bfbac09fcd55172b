/* The state of a reader of rows (rows.h), and the splitting of its text. For rows.c and header.c
 * alone. */
#pragma once

#include "codec/charset.h"
#include "codec/csv/row.h"
#include "codec/csv/sniff.h"
#include "codec/csv/split.h"

#define CSV_ENCODING_ADVICE "the encoding is mixed or unknown; save as UTF-8, or set `csv.encoding`"

/* A position in the text. */
struct text_position {
    size_t offset;
    uint64_t line;
};

struct csv_rows {
    struct csv_rules rules;
    const struct csv_hint *hint;
    struct charset_reader charset;
    struct error charset_error; /* the message is empty unless conversion failed */
    struct buffer text;         /* UTF-8 */
    bool has_all;
    struct text_position next;
    /* An unfinished row is split again only when it has doubled, which keeps the work linear. */
    size_t wanted_bytes;
    struct csv_split split;

    struct csv_layout layout;
    struct csv_row header; /* `cells` is NULL until it is found */
    struct slice *names;
    struct buffer header_text;
    size_t named_count;
    size_t named_end;   /* one past the last column that has a name */
    bool has_row_names; /* each row starts with a cell that the header lacks */
};

static inline size_t csv_sample_size(const struct csv_rows *rows)
{
    return MIN(rows->text.size, CSV_SAMPLE_BYTES);
}

/* Splits the row at `position` into `rows->split`, looking no further than the offset `limit`, and
 * moves on. */
enum csv_outcome csv_split_at(struct csv_rows *rows, struct text_position *position, size_t limit,
                              struct csv_row *row, struct error *error);
/* The same for the sample's next row that is not empty. */
enum csv_outcome csv_split_sampled(struct csv_rows *rows, struct text_position *position,
                                   struct csv_row *row, struct error *error);
