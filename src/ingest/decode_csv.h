/* Decoding CSV: batch.h's contract, for one file or body whose rows are events.
 *
 * The raw bytes come in pieces of any size, and each gives a batch of the rows that it completed.
 * Taken together the batches do not depend on where the pieces were cut, but the first may be empty
 * (codec/csv/rows.h). Each rejection has its `line`. A reader does no I/O and belongs to one
 * thread. */
#pragma once

#include "codec/scratch.h"
#include "ingest/sent_event.h"

struct csv_reader;

/* The stream and the scratch must outlive the reader. */
struct csv_reader *csv_reader_new(const struct stream *stream, struct scratch *scratch);
void csv_reader_free(struct csv_reader *reader);

/* The request's body is the next piece; it may be empty, and needs no padding. Its key, if it has
 * one, is that of every row. Unless it is DECODE_DONE, the batch holds nothing and the reader is
 * of no more use. */
enum decode_status csv_read(struct csv_reader *reader, const struct decode_request *request,
                            bool is_last, struct batch *batch, struct error *error);
/* After a failure: the line that the error is about, or 0 if there is none. */
uint64_t csv_reader_line(const struct csv_reader *reader);

/* Single rows of a file that was read before */

/* As csv_rows_new_in_dialect(). NULL also if the stream reads none of the columns. */
struct csv_reader *csv_reader_new_in_dialect(const struct stream *stream, struct scratch *scratch,
                                             const struct csv_dialect *dialect,
                                             struct error *error);
/* The request's body is one row. `marks_seen` is what the file's numbers had shown by then. The
 * reader stays of use, whatever the status. */
enum decode_status csv_read_alone(struct csv_reader *reader, const struct decode_request *request,
                                  unsigned marks_seen, struct batch *batch, struct error *error);
/* The row that this has read, until the next call. */
const struct sent_event *csv_reader_last_row(const struct csv_reader *reader);
