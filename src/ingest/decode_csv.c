/* Bytes become rows (codec/csv/rows.h), a row becomes the values of fields (csv_columns.h), and
 * from there on it is an event like any other (row_builder.h). */
#include "ingest/decode_csv.h"

#include "ingest/batch_writer.h"
#include "ingest/csv_columns.h"
#include "ingest/row_builder.h"
#include "util/alloc.h"
#include "util/text.h"

/* A piece is converted this much at a time, so that a large body is never copied whole. */
#define FEED_BYTES (32 * KIB)
/* What the rows need unless one is very long. Like other small scratch space, it is not taken from
 * the reservation. */
#define UNPAID_BYTES (4 * CSV_SAMPLE_BYTES)
/* The bound on what the header takes of the archive: so much, and so many times the rows. */
#define REPEATED_FREE_BYTES (64 * MIB)
#define REPEATED_RATIO 128

struct csv_reader {
    const struct stream *stream;
    struct scratch *scratch;
    struct fields fields;
    struct value *values;
    struct builder *builder;
    struct batch_writer writer;
    struct refusal refusal;
    struct csv_columns columns;
    struct csv_rows *rows;
    struct sent_event sent;
    struct csv_row alone; /* of csv_read_alone() */
    bool is_bound;
    uint64_t row_bytes; /* these two only with `archive` */
    uint64_t repeated_bytes;
    uint64_t failed_line;
    size_t paid_bytes; /* during a call */
};

struct csv_reader *csv_reader_new(const struct stream *stream, struct scratch *scratch)
{
    struct csv_reader *reader = alloc_zeroed(1, sizeof *reader);
    reader->stream = stream;
    reader->scratch = scratch;
    reader->sent.format = SENT_CSV;
    reader->builder = row_builder_new(stream, &reader->fields, scratch);
    fields_seal(&reader->fields);
    reader->values = alloc_zeroed(reader->fields.count, sizeof *reader->values);
    batch_writer_init(&reader->writer, stream);
    csv_columns_init(&reader->columns, stream, &reader->fields, scratch, &reader->refusal);
    reader->rows = csv_rows_new(&stream->csv, &reader->columns.hint);
    return reader;
}

struct csv_reader *csv_reader_new_in_dialect(const struct stream *stream, struct scratch *scratch,
                                             const struct csv_dialect *dialect, struct error *error)
{
    struct csv_reader *reader = csv_reader_new(stream, scratch);
    csv_rows_free(reader->rows);
    reader->rows = csv_rows_new_in_dialect(dialect, error);
    reader->columns.marks.setting = dialect->decimal;
    if (reader->rows && csv_columns_bind(&reader->columns, reader->rows, error))
        return reader;
    csv_reader_free(reader);
    return NULL;
}

void csv_reader_free(struct csv_reader *reader)
{
    if (!reader)
        return;
    csv_rows_free(reader->rows);
    csv_columns_release(&reader->columns);
    batch_writer_release(&reader->writer);
    free(reader->values);
    row_builder_free(reader->builder);
    fields_release(&reader->fields);
    free(reader);
}

uint64_t csv_reader_line(const struct csv_reader *reader)
{
    return reader->failed_line;
}

/* Skips, accepts or rejects a row. Fails only for lack of memory. */
static bool enter_row(struct csv_reader *reader, const struct csv_row *row, bool is_good,
                      struct reservation *reservation)
{
    struct batch_writer *writer = &reader->writer;
    struct sent_event *sent = &reader->sent;
    writer->line = row->line;
    sent->bytes = row->raw;
    sent->csv = (struct sent_csv){reader->rows, row, reader->columns.marks.seen};
    if (!is_good) {
        refusal_blame(&reader->refusal, REJECT_SYNTAX, NULL);
        sent->key = row_builder_find_key(reader->builder, NULL);
        return batch_writer_reject(writer, &reader->refusal, sent);
    }
    bool is_read = csv_columns_read(&reader->columns, row, reservation, reader->values);
    if (!is_read && reader->refusal.is_out_of_memory)
        return false;
    if (reader->stream->skip.count > 0 && row_builder_skips(reader->builder, reader->values)) {
        sent->key = row_builder_find_key(reader->builder, reader->values);
        return batch_writer_skip(writer, sent);
    }
    bool is_built = is_read && row_builder_take_event(reader->builder, reader->values);
    const struct checked_event *event =
        row_builder_finish(reader->builder, is_built, &reader->columns.unknown);
    if (batch_writer_admit(writer, event, &reader->refusal))
        return batch_writer_accept(writer, event, sent);
    sent->key = row_builder_find_key(reader->builder, reader->values);
    return batch_writer_reject(writer, &reader->refusal, sent);
}

/* The archive repeats the header in each line, so a long one above tiny rows could make terabytes
 * of one body. */
static bool check_repeats(struct csv_reader *reader, const struct csv_row *row, struct error *error)
{
    size_t header_bytes = reader->writer.members.shared.size;
    reader->repeated_bytes += header_bytes;
    reader->row_bytes += row->raw.size + 1;
    return reader->repeated_bytes <= REPEATED_FREE_BYTES + REPEATED_RATIO * reader->row_bytes ||
           error_set(error,
                     "the header takes %zu bytes in each line of the archive, over %d times as "
                     "much as these rows; shorten its names, or send fewer rows at once",
                     header_bytes, REPEATED_RATIO);
}

static enum csv_outcome next_row(struct csv_reader *reader, struct csv_row *row)
{
    struct error *error = &reader->refusal.error;
    if (!reader->is_bound) {
        enum csv_outcome outcome = csv_rows_open(reader->rows, row, error);
        if (outcome != CSV_ROW)
            return outcome;
        reader->is_bound = true;
        if (!csv_columns_bind(&reader->columns, reader->rows, error))
            return CSV_UNREADABLE;
    }
    return csv_rows_next(reader->rows, row, error);
}

static enum decode_status drain(struct csv_reader *reader, struct reservation *reservation,
                                struct error *error)
{
    const struct batch_counts *counts = &reader->writer.batch->counts;
    struct csv_row row;
    for (enum csv_outcome outcome; (outcome = next_row(reader, &row)) != CSV_DRAINED;) {
        if (outcome == CSV_UNREADABLE) {
            reader->failed_line = row.line;
            error_set(error, "%s", reader->refusal.error.message);
            return DECODE_UNREADABLE;
        }
        size_t rejected_before = counts->rejected;
        if (!enter_row(reader, &row, outcome == CSV_ROW, reservation))
            return DECODE_NO_MEMORY;
        if (reader->writer.archives && counts->rejected == rejected_before &&
            !check_repeats(reader, &row, error)) {
            reader->failed_line = row.line;
            return DECODE_UNREADABLE;
        }
    }
    return DECODE_DONE;
}

static bool pay_for_rows(struct csv_reader *reader, struct reservation *reservation)
{
    size_t covered = UNPAID_BYTES + reader->paid_bytes;
    size_t used = csv_rows_memory_bytes(reader->rows);
    if (used <= covered)
        return true;
    if (!reservation_take(reservation, used - covered))
        return false;
    reader->paid_bytes += used - covered;
    return true;
}

static bool begin(struct csv_reader *reader, const struct decode_request *request,
                  struct batch *batch, struct error *error)
{
    batch_writer_begin(&reader->writer, request, batch);
    return row_builder_begin(reader->builder, request, &reader->columns.json.lists,
                             &reader->refusal) ||
           error_set(error, "the session key: %s", reader->refusal.error.message);
}

static enum decode_status read_piece(struct csv_reader *reader,
                                     const struct decode_request *request, bool is_last,
                                     struct error *error)
{
    for (struct slice rest = request->body.size > 0 ? request->body : slice_of_text("");;) {
        struct slice part = slice_of(rest.data, MIN(rest.size, FEED_BYTES));
        rest = slice_of(rest.data + part.size, rest.size - part.size);
        csv_rows_feed(reader->rows, part, is_last && rest.size == 0);
        if (!pay_for_rows(reader, request->reservation)) {
            reader->failed_line = csv_rows_line(reader->rows);
            return DECODE_NO_MEMORY;
        }
        enum decode_status status = drain(reader, request->reservation, error);
        if (status != DECODE_DONE || rest.size == 0)
            return status;
    }
}

static enum decode_status end(struct csv_reader *reader, const struct decode_request *request,
                              enum decode_status status, struct error *error)
{
    csv_columns_end(&reader->columns, request->reservation);
    reservation_give(request->reservation, reader->paid_bytes);
    reader->paid_bytes = 0;
    batch_writer_end(&reader->writer, reader->scratch, status);
    if (status == DECODE_NO_MEMORY)
        error_set(error, "%s more memory than `limits.memory` leaves",
                  reader->failed_line > 0 ? "this row has a quote that is not closed, or needs"
                                          : "the rows need");
    return status;
}

enum decode_status csv_read(struct csv_reader *reader, const struct decode_request *request,
                            bool is_last, struct batch *batch, struct error *error)
{
    enum decode_status status = begin(reader, request, batch, error)
                                    ? read_piece(reader, request, is_last, error)
                                    : DECODE_UNREADABLE;
    return end(reader, request, status, error);
}

enum decode_status csv_read_alone(struct csv_reader *reader, const struct decode_request *request,
                                  unsigned marks_seen, struct batch *batch, struct error *error)
{
    if (!begin(reader, request, batch, error))
        return end(reader, request, DECODE_UNREADABLE, error);
    /* A row is in UTF-8 unless it could not be converted the first time. */
    const char *encoding = text_is_utf8(request->body) ? NULL : reader->stream->csv.encoding;
    struct csv_row *row = &reader->alone;
    enum csv_outcome outcome =
        csv_rows_read_alone(reader->rows, request->body, encoding, row, &reader->refusal.error);
    row->line = request->first_line;
    reader->columns.marks.seen = marks_seen;
    bool is_entered = pay_for_rows(reader, request->reservation) &&
                      enter_row(reader, row, outcome == CSV_ROW, request->reservation);
    return end(reader, request, is_entered ? DECODE_DONE : DECODE_NO_MEMORY, error);
}

const struct sent_event *csv_reader_last_row(const struct csv_reader *reader)
{
    return &reader->sent;
}
