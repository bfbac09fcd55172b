#include <inttypes.h>

#include "codec/json/split.h"
#include "support/unit.h"
#include "tools/input/json_pieces.h"

#define MARK "\xef\xbb\xbf"
#define A "{\"a\":1}"
#define B "{\"b\":\"]},\\\"\"}"

/* `shown` has each event after the number of its line, and then the error if there is one. */
static const struct {
    const char *file, *shown;
} files[] = {
    {A "\n\n" B "\r\n" A "\r" B, "1" A "3" B "4" A "5" B},
    {A B " " A, "1" A "1" B "1" A},
    {"{\n\"u\":[\n{}\n]}\n" A, "1{\n\"u\":[\n{}\n]}5" A},
    {A "\n{\"u\":\n" B "\n" A, "1" A "2{\"u\":3" B "4" A},
    {"[" A ",\n123 ,\n" B "]\n[ ]\n[" A "]", "1" A "21233" B "5" A},

    /* Files that were joined keep their byte order marks. */
    {MARK A "\n" MARK B "\r\n" MARK A "\r" MARK B, "1" A "2" B "3" A "4" B},
    {A "\n" MARK MARK B "\n" MARK "\n" MARK, "1" A "2" B},
    {MARK "{\"u\":\n" MARK A "\n" MARK B, "1{\"u\":2" A "3" B},
    {MARK "[" A "]\n" MARK "[" B "]\n" MARK, "1" A "2" B},
    {"[\n" MARK A "\n,\n" MARK B "\n]", "2" A "4" B},
    {"{\"a\":\"" MARK "\"}", "1{\"a\":\"" MARK "\"}"},

    {"[" A ",\n" B, "1" A "2 the JSON array is cut short: expected ',' or ']', but the file ends"},
    {"[" A ",\n{\"b", "1" A "2 the JSON array is cut short: this event never ends"},
    {"[" A ",\n]", "1" A "2 the JSON array is broken: expected an event, got ]"},
    {"[" A "]\n,", "1" A "2 the JSON array is broken: expected nothing more, got ,"},
};

static void show_events(struct buffer *shown, struct slice body, uint64_t line)
{
    struct splitter splitter;
    struct piece piece;
    struct error error;
    enum split_status status;
    const uint8_t *counted = body.data;
    for (split_begin(&splitter, body);
         (status = split_next(&splitter, &piece, &error)) == SPLIT_PIECE;) {
        for (; counted < piece.text.data; counted++)
            line += *counted == '\n';
        if (piece.is_guess)
            split_take_back(&splitter, &piece);
        else
            buffer_format(shown, "%" PRIu64 "%.*s", line, SLICE_PRINTF(piece.text));
    }
    ck_assert_int_eq(status, SPLIT_END);
}

static void read_file(struct buffer *shown, struct slice file, size_t read_size, size_t event_max)
{
    struct json_pieces pieces = {.event_max_bytes = event_max};
    enum pieces_status status = PIECES_USED_UP;
    struct error error;
    for (size_t at = 0; at < file.size && status == PIECES_USED_UP;) {
        struct slice body, read = slice_of(file.data + at, MIN(read_size, file.size - at));
        buffer_add_slice(&pieces.text, read);
        at += read.size;
        while ((status = json_pieces_next(&pieces, at == file.size, &body, &error)) == PIECES_BODY)
            show_events(shown, body, pieces.line);
    }
    if (status == PIECES_BROKEN)
        buffer_format(shown, "%" PRIu64 " %s", pieces.line, error.message);
    buffer_free(&pieces.text);
}

START_TEST(a_file_gives_the_same_events_however_it_is_read)
{
    struct slice file = slice_of_text(files[_i].file);
    for (size_t read_size = 1; read_size <= file.size; read_size++) {
        struct buffer shown = {0};
        read_file(&shown, file, read_size, KIB);
        ck_assert_str_eq(buffer_text(&shown), files[_i].shown);
        buffer_free(&shown);
    }
}

/* If the file were not cut at its marked lines, it would count as one event that is too large. */
START_TEST(a_long_file_is_cut_at_lines_that_start_with_a_mark)
{
    struct buffer file = {0}, shown = {0}, expected = {0};
    for (int line = 1; line < 200; line++) {
        const char *event = line % 50 == 1 ? "{\"u\":[" : A;
        buffer_format(&file, MARK "%s\n", event);
        buffer_format(&expected, "%d%s", line, event);
    }
    read_file(&shown, buffer_slice(&file), 64, 256);
    ck_assert_str_eq(buffer_text(&shown), buffer_text(&expected));
    buffer_free(&file);
    buffer_free(&shown);
    buffer_free(&expected);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_file_gives_the_same_events_however_it_is_read, 0, COUNT_OF(files));
    tcase_add_test(tests, a_long_file_is_cut_at_lines_that_start_with_a_mark);
}
