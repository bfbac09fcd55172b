/* The input is a choice of stream, of `csv` settings and of piece size, and a file. What is
 * accepted has sound rows, and is the same whether the file comes whole or in pieces. */
#include "codec/csv/split.h"
#include "fuzz.h"
#include "ingest/decode_csv.h"
#include "util/text.h"

static char *columns[] = {"k", "a", "e"};
#define COLUMNS .columns = columns, .column_count = COUNT_OF(columns)

static const struct csv_rules settings[] = {
    {.decimal = CSV_DECIMAL_AUTO},     {COLUMNS},
    {COLUMNS, .header_line = 2},       {COLUMNS, .delimiter = {" ", .is_whitespace = true}},
    {COLUMNS, .delimiter.text = "::"}, {.delimiter = {" ", .is_whitespace = true}},
    {.delimiter.text = " | "},         {.delimiter.text = "¦", .encoding = "ibm037"},
    {.encoding = "iso-2022-jp"},       {.encoding = "gbk"},
};

struct outcome {
    enum decode_status status;
    struct buffer events;
    size_t rejected;
};

static void take_batch(const struct stream *stream, const struct batch *batch,
                       struct outcome *outcome)
{
    assert(text_is_utf8(buffer_slice(&batch->rejected_lines)));
    assert(batch->counts.rejected == 0 ||
           batch->rejections[0].line > (stream->csv.columns ? 0 : 1));
    outcome->rejected += batch->counts.rejected;
    if (batch->counts.accepted == 0)
        return;
    struct batch_head head;
    struct cursor from = entry_open_batch(buffer_slice(&batch->entry), &head);
    buffer_add_slice(&outcome->events, slice_between(from.at, from.end));
    for (size_t i = 0; i < batch->counts.accepted; i++) {
        struct event event;
        entry_take_event(&from, &event);
        assert(!from.failed && event.key.size > 0 && text_is_utf8(event.key));
        assert(context_is_sound(stream, event.context));
        assert(steps_are_sound(stream, event.steps, event.step_count));
    }
    assert(cursor_left(&from) == 0);
}

static struct outcome read_file(const struct stream *stream, struct slice file, size_t piece_size)
{
    struct budget budget = {.limit = GIB};
    struct reservation reservation = {.budget = &budget};
    struct decode_request request = {.received_us = 1766650000123456, .reservation = &reservation};
    struct scratch scratch = {0};
    struct csv_reader *reader = csv_reader_new(stream, &scratch);
    struct outcome outcome = {0};
    struct cursor rest = cursor_of(file);
    do {
        struct batch batch;
        struct error error;
        request.body = cursor_bytes(&rest, MIN(cursor_left(&rest), piece_size));
        outcome.status = csv_read(reader, &request, cursor_left(&rest) == 0, &batch, &error);
        assert(reservation.held == batch.entry.capacity + batch.rejected_lines.capacity);
        take_batch(stream, &batch, &outcome);
        buffer_free(&batch.entry);
        buffer_free(&batch.rejected_lines);
        reservation_give(&reservation, reservation.held);
    } while (outcome.status == DECODE_DONE && cursor_left(&rest) > 0);
    csv_reader_free(reader);
    scratch_release(&scratch);
    return outcome;
}

/* A reader holds so short a file back until it has all. In a long one, it relies on this. */
static void check_cut_row(struct csv_delimiter delimiter, struct slice text, size_t cut_size)
{
    if (!delimiter.text[0])
        delimiter.text[0] = ',';
    struct csv_split whole = {.delimiter = delimiter, .drops_terminator = cut_size % 2},
                     cut = whole;
    enum csv_split_status status = csv_split_row(&cut, slice_of(text.data, cut_size), false);
    if (status != CSV_SPLIT_SHORT) {
        enum csv_split_status whole_status = csv_split_row(&whole, text, true);
        assert(status == whole_status && cut.size == whole.size && cut.count == whole.count);
        for (size_t i = 0; i < cut.count; i++)
            assert(slice_equal(cut.cells[i], whole.cells[i]));
    }
    csv_split_release(&whole);
    csv_split_release(&cut);
}

void fuzz(struct slice input)
{
    struct stream stream = *sample_stream(take_choice(&input, SAMPLE_COUNT));
    stream.csv = settings[take_choice(&input, COUNT_OF(settings))];
    size_t piece_size = 1 + take_choice(&input, 64);
    if (input.size == 0)
        return;
    check_cut_row(stream.csv.delimiter, input, MIN(piece_size, input.size));

    struct outcome whole = read_file(&stream, input, input.size);
    struct outcome cut = read_file(&stream, input, piece_size);
    assert(whole.status == cut.status && whole.rejected == cut.rejected);
    assert(slice_equal(buffer_slice(&whole.events), buffer_slice(&cut.events)));
    buffer_free(&whole.events);
    buffer_free(&cut.events);
}
