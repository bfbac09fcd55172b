/* CSV rows: the bytes of one file to a header and rows of cells, with no schema.
 *
 * Feed a piece, then call csv_rows_next() until it gives neither CSV_ROW nor CSV_BAD_ROW. Nothing
 * comes out until CSV_SAMPLE_BYTES or the last piece have gone in: delimiter and header are told
 * from that sample, so the result does not depend on how the input is divided. Titles, empty rows,
 * repeats of the header, R's row names and a semicolon that ends the rows are skipped. With
 * `csv.columns`, those names are the header. It does no I/O and belongs to one thread. */
#pragma once

#include "codec/csv/row.h"
#include "codec/csv/sniff.h"
#include "codec/csv/split.h"

struct csv_rows;

/* Either may be NULL. The hint, and the text that the rules point to, must outlive the reader. */
struct csv_rows *csv_rows_new(const struct csv_rules *rules, const struct csv_hint *hint);
void csv_rows_free(struct csv_rows *rows);

/* Copies the piece, which may be empty. */
void csv_rows_feed(struct csv_rows *rows, struct slice piece, bool is_last);
/* The row is valid until the next call on the reader. */
enum csv_outcome csv_rows_next(struct csv_rows *rows, struct csv_row *row, struct error *error);

/* NULL until csv_rows_next() has found it, and for an empty file. It lasts as long as `rows`. */
const struct csv_row *csv_rows_header(const struct csv_rows *rows);
/* Where the next row starts; 0 until the header is found. */
uint64_t csv_rows_line(const struct csv_rows *rows);
/* The delimiter's first byte. Call this only after the header has been found. */
uint8_t csv_rows_delimiter(const struct csv_rows *rows);
/* Shows each good row of the sample, for a look ahead. Call it once, before the first
 * csv_rows_next() and after csv_rows_open() has given CSV_ROW. */
void csv_rows_preview(struct csv_rows *rows, void (*visit)(void *context, const struct csv_row *),
                      void *context);
/* Finds the header and gives it as a CSV_ROW. csv_rows_next() does this by itself if need be. */
enum csv_outcome csv_rows_open(struct csv_rows *rows, struct csv_row *header, struct error *error);

/* All that the reader has been told or has found out, and needs in order to read a row. */
struct csv_dialect {
    struct csv_delimiter delimiter;
    enum csv_decimal decimal; /* as the rules say */
    struct slice header;      /* its text, in UTF-8; `data` is NULL if `columns` has the names */
    char **columns;
    size_t column_count;
    size_t row_width; /* as in struct csv_layout, and so is the next */
    bool has_terminator;
    bool has_row_names;
};

/* Call this only after the header has been found. The result borrows from the reader. */
struct csv_dialect csv_rows_dialect(const struct csv_rows *rows);
/* A reader for single rows of a file that was read before. It takes no pieces. The dialect's
 * `columns` must outlive it. NULL if the header is none. */
struct csv_rows *csv_rows_new_in_dialect(const struct csv_dialect *dialect, struct error *error);
/* Reads the `raw` of one such row, which is in `encoding` if that is not NULL. It gives CSV_ROW or
 * CSV_BAD_ROW. */
enum csv_outcome csv_rows_read_alone(struct csv_rows *rows, struct slice text, const char *encoding,
                                     struct csv_row *row, struct error *error);

/* What the reader has allocated, which grows with the longest row and the largest piece. */
size_t csv_rows_memory_bytes(const struct csv_rows *rows);
