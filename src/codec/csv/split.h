/* Splitting CSV: the start of a text to one row's cells, given the delimiter.
 *
 * Quotes are RFC 4180's, except that spaces may stand around them and that one within an unquoted
 * cell is plain text. A line ends with LF, CRLF or CR; within a cell each becomes LF. */
#pragma once

#include "schema/csv_rules.h"
#include "util/buffer.h"

/* The last row that was split. Set the first two, and zero the rest. */
struct csv_split {
    struct csv_delimiter delimiter;
    bool drops_terminator; /* semicolons that end a row are no part of its last cell */

    struct slice *cells; /* only the first CSV_COLUMNS_MAX */
    size_t count;
    size_t capacity;
    struct slice raw;     /* without its line end */
    size_t size;          /* with it */
    uint64_t line_breaks; /* within cells */
    bool has_escapes;
    bool had_terminator;
    struct buffer unescaped;
};

enum csv_split_status {
    CSV_SPLIT_ROW,
    CSV_SPLIT_SHORT,    /* more text is needed; never with `is_last` */
    CSV_SPLIT_STRAY,    /* text follows a closing quote; the row is that one line */
    CSV_SPLIT_UNCLOSED, /* a quote is open at a line's end, and is never properly closed */
};

/* `text` is not empty. */
enum csv_split_status csv_split_row(struct csv_split *split, struct slice text, bool is_last);
void csv_split_release(struct csv_split *split);

/* Whether all cells of the last row are blank. */
bool csv_split_is_empty(const struct csv_split *split);
/* Whether a cell of the last row stood in quotes. */
bool csv_split_is_quoted(const struct csv_split *split, size_t index);

/* The size of the first line, with its end. */
size_t csv_line_size(struct slice text);
/* Without spaces, tabs and no-break spaces at either end. */
struct slice csv_trim(struct slice text);
/* Whether a cell holds nothing but spaces and separators, as is left by saving a file twice. */
bool csv_is_blank(struct slice cell);
/* Whether two names differ at most in case, and in spaces, hyphens or underscores between words. */
bool csv_names_alike(struct slice a, struct slice b);
