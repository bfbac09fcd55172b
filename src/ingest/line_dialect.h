/* A line's dialect: the CSV reader for the row in a line, from its member "csv".
 *
 * The stream's `csv` may have been corrected since the line was written, or may be that of later
 * files. So it overrides the line only where it fits the row:
 *
 *   delimiter  if the row has it
 *   columns    if the row has that many cells, and the line has no header or `header_line` replaces
 * it decimal    always, unless it is `auto`
 *
 * The last reader is kept, since the lines of one request follow each other. Set the first two
 * fields, and zero the rest. */
#pragma once

#include "ingest/decode_csv.h"

struct line_dialect {
    const struct stream *stream;
    struct scratch *scratch;

    struct buffer member; /* that the next two were read from */
    struct csv_dialect written;
    struct buffer header;

    struct csv_split split; /* to count a row's cells */
    struct csv_reader *reader;
    bool has_new_delimiter; /* what the reader has taken from the stream */
    bool has_new_columns;
};

void line_dialect_release(struct line_dialect *dialect);

/* `member` is empty for a line of 0.1.0, whose row can be read only by `csv.columns`. The reader
 * lasts until the next call. NULL if there can be none. */
struct csv_reader *line_dialect_find_reader(struct line_dialect *dialect, struct slice member,
                                            struct slice row, struct error *error);
