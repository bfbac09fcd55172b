/* Decoding a line (entry/line.h) of the archive or of the rejected folder: batch.h's contract, for
 * the one event that the line holds. docs/archive.md lists a line's members.
 *
 * Under the stream that first read it, a line gives the same event again. `_received` is the line's
 * time. A line may end with its line break, and needs no padding. A line decoder does no I/O and
 * belongs to one thread. */
#pragma once

#include "codec/scratch.h"
#include "ingest/batch.h"

/* Reads the start of any line: of the archive, a rejected one, one of 0.1.0, or a bad row of an
 * import. The head points into the line and into `scratch`, which is emptied first. A line of 0.1.0
 * has its time as `order`, and 0 as `index`. One of a newer seqd gives ERROR_VERSION. */
bool line_read_head(struct slice line, struct buffer *scratch, struct line_head *head,
                    struct error *error);

struct line_decoder;

/* The stream and the scratch must outlive the decoder. */
struct line_decoder *line_decoder_new(const struct stream *stream, struct scratch *scratch);
void line_decoder_free(struct line_decoder *decoder);

/* With DECODE_DONE, the batch counts one event as accepted, skipped or rejected. The entry is never
 * an archived one, and has no origin. The line of an event that is still rejected has the time,
 * order, index and id that it had. DECODE_UNREADABLE means that the line cannot be used, and the
 * error says why. */
enum decode_status decode_line(struct line_decoder *decoder, struct slice line,
                               struct reservation *reservation, struct batch *batch,
                               struct error *error);

/* Adds the archive's form of the line that decode_line() has just accepted or skipped, with a line
 * break. Its `key` is the one that this stream reads, and the stream's tokens are hidden. The
 * reservation pays for what `to` grows by, as in util/budget_buffer.h. False if it refuses. */
bool line_decoder_add_archived(struct line_decoder *decoder, struct reservation *reservation,
                               struct buffer *to);
