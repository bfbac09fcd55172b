/* The header of a CSV file: finds and keeps it for a reader of rows (rows.h), and recognises it
 * when it comes again. Where the header starts has been told already (sniff.h). For rows.c alone.
 */
#pragma once

#include "codec/csv/state.h"

/* Keeps the header that the sample has, or the names of `csv.columns`, and moves `next` to the
 * first row. With CSV_UNREADABLE, `row` has the line to blame. */
enum csv_outcome csv_header_find(struct csv_rows *rows, struct csv_row *row, struct error *error);

/* The steps of that, for a header that is known beforehand. */
bool csv_header_check(const struct csv_split *split, struct error *error);
/* Copies the names, which lie within `raw` or are no longer. */
void csv_header_keep(struct csv_rows *rows, const struct csv_row *header);
void csv_header_keep_columns(struct csv_rows *rows);

/* Whether the row that was split last repeats the header. */
bool csv_header_is_repeated(const struct csv_rows *rows);
/* Whether it is a header with the columns in another order. The rows under it might well be
 * accepted, with their values in the wrong features. */
bool csv_header_is_reordered(const struct csv_rows *rows);
