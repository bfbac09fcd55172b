#include "ingest/decode_csv.h"
#include "ingest/harness.h"

#define INTEGER "steps: {a: int64}"
#define REAL "steps: {a: float}"
#define TEXT "steps: {a: string}"
#define PAIR "steps: {a: {type: float, default: 9}, b: string}"
#define DATE "steps: {a: {type: timestamp, format: '%d/%m/%Y'}}"
#define CSV(settings) ", csv: {" settings "}"
#define NAMED CSV("columns: [k, a]")
#define SPACED CSV("columns: [k, a], delimiter: whitespace")

/* In a body ' stands for ". `said` is a part of the first message, if there is one. */
static const struct {
    const char *stream, *body, *shown, *said;
} bodies[] = {
    {INTEGER, "", "", NULL},
    {INTEGER, "k,a\n", "", NULL},
    {INTEGER, "k,a\ns,1\nt,2", "s(1) t(2)", NULL},
    {INTEGER, "k;a\rs;1\r\rt;2\r", "s(1) t(2)", NULL},
    {INTEGER, "a\tk\r\n1\ts\r\n\t\r\n", "s(1)", NULL},
    {INTEGER, "sep=:\nk:a\ns:1\n", "s(1)", NULL},
    {INTEGER, "Report of 2004\n\n K , A \ns , 1\nk,a\nt,2\n\x1a", "s(1) t(2)", NULL},
    {INTEGER, ",k,a,,\n0,s,1,,\n", "s(1)", NULL},
    {INTEGER, "k,a\ns,1,\nt,2,\n", "s(1) t(2)", NULL},
    {INTEGER, "k,a,_end\ns,TRUE,FALSE\ns,2.0,True\n", "s(1) s(2)$", NULL},
    {INTEGER, "k,a\ns,1,234\nt,2\n", "t(2) !0", "3 cells, but the header has 2"},
    {INTEGER, "k,a\ns\nt,2\n", "t(2) !0", "1 cell, but the header has 2"},
    {INTEGER, "k,a\ns,1.23457E+12\n", "!0:a", "lost digits"},
    {INTEGER, "k,a\n1.23457E+12,1\n", "!0:k", "lost digits"},
    {INTEGER, "k,a\ns,NA\n", "!0:a", "no default"},
    {INTEGER, "s,1\nt,2\n", "unreadable", "expected a header"},
    {INTEGER, "k,a,a\ns,1,2\n", "unreadable", "both match a"},
    {INTEGER, "k,a\ns,1\na,k\n2,3\n", "unreadable", "another order"},
    {INTEGER, "s,1\nk,a\nt,2\n", "unreadable", "header_line: 2"},
    {INTEGER ", csv: {header_line: 2}", "s,1\nk,a\nt,2\n", "t(2)", NULL},
    {INTEGER ", csv: {delimiter: ','}", "k;a\ns;1\n", "unreadable", "csv.delimiter"},
    {INTEGER ", unknown: reject", "k,a,z\ns,1,\nt,2,x\n", "s(1) !1:z", "unknown: reject"},

    {REAL, "k;a\ns;1,234\ns;2,6\n", "s(1.234) s(2.6)", NULL},
    {REAL, "k;a\ns;1.234\ns;1.234,5\ns;1 234,5\n", "s(1234) s(1234.5) s(1234.5)", NULL},
    {REAL, "k,a\ns,'1,234'\ns,'1,234.5'\n", "s(1234) s(1234.5)", NULL},
    {REAL,
     "k,a\ns,1.234\ns,\xe2\x88\x92"
     "5\n",
     "s(1.234) s(-5)", NULL},
    {REAL, "k,a\ns,'1,234'\n", "!0:a", "decimal: comma"},
    {REAL, "k;a\ns;1.234\n", "!0:a", "decimal: point"},
    {REAL, "k;a\ns;1,234\ns;2.5\ns;2,5\n", "s(2.5) s(2.5) !0:a", "ambiguous"},
    {REAL ", csv: {decimal: point}", "k;a\ns;1,234\ns;2,6\n", "s(1234) !1:a", "csv.decimal"},
    {REAL ", csv: {decimal: comma}", "k;a\ns;1,234\ns;1.234\n", "s(1.234) s(1234)", NULL},
    {PAIR, "k,a,b\ns,NA,NA\ns,#N/A,-\ns,,null\n", "s(9 NA) s(9 -) s(9 null)", NULL},
    {"steps: {a: {type: int64, shape: [-1]}}", "k,a\ns,'[1, 2]'\ns,'[1,'\n", "s(1,2) !1:a", "JSON"},

    {TEXT, "k,a\ns,'x, ''y''\r\nz'\ns, ' x '\ns,5' x\n", "s(x, \"y\"\nz) s( x ) s(5\" x)", NULL},
    {TEXT, "k,a\n007,007\n", "007(007)", NULL},
    {TEXT, "k,a\ns,'x'y\nt,z\n", "t(z) !0", "closing quote"},
    {TEXT, "k,a\ns,'x\nt,z\n", "unreadable", "not closed"},
    {TEXT, "\xef\xbb\xbf'k',a\ns,é\n", "s(é)", NULL},
    {TEXT, "k,a\ns,\xe9t\xe9 \x80\n", "s(été €)", NULL},
    {TEXT, "k,a\ns,é\nt,\xe9\n", "s(é) !1", "csv.encoding"},
    {TEXT, "k,a\ns,\xcc\xee\xf1\xea\xe2\xe0\n", "!0", "save as UTF-8"},
    {TEXT ", csv: {encoding: windows-1252}", "k,a\ns,\x80\x80\x80\x80\n", "s(€€€€)", NULL},

    {INTEGER NAMED, "", "", NULL},
    {INTEGER NAMED, "s,1\nt,2", "s(1) t(2)", NULL},
    {INTEGER NAMED, "s;1;\nt;2;\n", "s(1) t(2)", NULL},
    {INTEGER NAMED, "K\tA\ns\t1\n", "s(1)", NULL},
    {INTEGER NAMED, "s\nt,2\nu,3,4\n", "t(2) !0 !2", "1 cell, but `csv.columns` has 2"},
    {INTEGER NAMED, "1,s,1\n2,t,2\n", "!0 !1", "3 cells, but `csv.columns` has 2"},
    {TEXT NAMED, "a,k\nx,s\n", "unreadable", "header_line: 1"},
    {TEXT NAMED, "user,item\n1,2\n", "unreadable", "looks like a header"},
    {TEXT NAMED, "k,item\ns,2\n", "unreadable", "looks like a header"},
    {TEXT NAMED, "s,x\nt,2\n", "s(x) t(2)", NULL},
    {TEXT CSV("columns: [k, a], header_line: 2"), "Title\nuser,item\n1,2\n", "1(2)", NULL},
    {TEXT CSV("columns: [k, a], header_line: 1"), "user,item\n", "", NULL},
    {TEXT CSV("columns: [k, a], header_line: 3"), "s,x\n", "unreadable", "expected the header"},
    {TEXT CSV("columns: [x, y]"), "s,x\n", "unreadable", "`csv.columns`"},
    {REAL SPACED, "  s \t 1.234  \r\n \t\nt\t2 ", "s(1.234) t(2)", NULL},
    {TEXT SPACED, " 's t'  'x ''y''.' \nu 'x'y\nv x y\n", "s t(x \"y\".) !1 !2", "closing quote"},
    {TEXT CSV("delimiter: '::'"), "k::a\ns:t::'x::y'\nu:::x\n", "s:t(x::y) u(:x)", NULL},
    {PAIR CSV("delimiter: ' | '"), "k | a | b\n's' |  | x|y\n", "s(9 x|y)", NULL},
    {PAIR CSV("delimiter: ' '"), "k a b\ns  x\n", "s(9 x)", NULL},
    {TEXT CSV("delimiter: ¦"), "k¦a\ns¦§\n", "s(§)", NULL},

    {REAL, "k,a\ns,1.5;\nt,2;\nu,3\n", "s(1.5) t(2) u(3)", NULL},
    {PAIR, "k,b,a;;\ns,x,1.5;;\nt,y,;;\n", "s(1.5 x) t(9 y)", NULL},
    {REAL NAMED, "s,1.5;\nt,2; \n", "s(1.5) t(2)", NULL},
    {REAL SPACED, "s 1.5 ;\nt 2 ;\n", "s(1.5) t(2)", NULL},
    {TEXT, "'k','a';\n's','x;';\n", "s(x;)", NULL},
    {TEXT, "k,a\ns,i++;\nt,1;\n", "s(i++;) t(1;)", NULL},
    {"steps: {a: {type: string, from: a;}}", "k,a;\ns,x;\n", "s(x;)", NULL},

    {INTEGER, "'k' 'a'\n'1' 's' 5\n'2' 's' 6\n", "s(5) s(6)", NULL},
    {INTEGER, "k\ta\nfirst\ts\t5\nsecond\ts\t6\n", "s(5) s(6)", NULL},
    {PAIR, "k,b,a\n1,s,x,\n2,s,y,6\n", "s(9 x) s(6 y)", NULL},
    {INTEGER, "k,a\n1,s,5\n1,s,6\n", "!0 !1", "3 cells, but the header has 2"},
    {INTEGER, "k,a\ns,1,234\n", "!0", "3 cells, but the header has 2"},
    {INTEGER, "k,a\n1,5,\n2,6,\n", "1(5) 2(6)", NULL},

    {"steps: {a: timestamp}", "k,a\ns,10/03/2004\n", "!0:a", "`format: \"%m/%d/%Y\"`"},
    {DATE, "k,a\ns,10/03/2004\ns,10/03/04\n", "s(1078876800000000) !1:a", "%d/%m/%Y"},
};

/* Shows the batches one after another, and leaves the first message in `harness->error`. */
static const char *read_pieces(struct harness *harness, struct slice text, size_t piece_size)
{
    struct csv_reader *reader = csv_reader_new(harness->stream, &harness->scratch);
    struct batch *batch = &harness->batch;
    struct cursor rest = cursor_of(text);
    enum decode_status status;
    harness->shown.size = 0;
    harness->error.message[0] = '\0';
    do {
        harness_drop_batch(harness);
        harness->request.body = cursor_bytes(&rest, MIN(cursor_left(&rest), piece_size));
        status =
            csv_read(reader, &harness->request, cursor_left(&rest) == 0, batch, &harness->error);
        REQUIRE(harness->reservation.held ==
                batch->entry.capacity + batch->rejected_lines.capacity);
        if (batch->entry.size > 0)
            show_entry(harness);
        for (size_t i = 0; i < batch->counts.rejected; i++) {
            const struct remark *rejection = &batch->rejections[i];
            buffer_format(&harness->shown, "!%zu%s%s ", rejection->index,
                          rejection->field[0] ? ":" : "", rejection->field);
            if (!harness->error.message[0])
                error_set(&harness->error, "%s", rejection->message);
        }
    } while (status == DECODE_DONE && cursor_left(&rest) > 0);
    csv_reader_free(reader);
    if (status != DECODE_DONE)
        return status == DECODE_UNREADABLE ? "unreadable" : "no memory";
    harness->shown.size -= harness->shown.size > 0;
    return buffer_text(&harness->shown);
}

START_TEST(a_body_is_read_rightly_or_refused_with_its_cause)
{
    struct harness harness;
    harness_open(&harness, bodies[_i].stream);
    struct buffer body = {0};
    for (const char *at = bodies[_i].body; *at; at++)
        buffer_add_byte(&body, *at == '\'' ? '"' : (uint8_t)*at);
    for (size_t piece_size = 1; piece_size <= 125; piece_size *= 5) {
        ck_assert_str_eq(read_pieces(&harness, buffer_slice(&body), piece_size), bodies[_i].shown);
        const char *message = harness.error.message;
        ck_assert_msg(!bodies[_i].said || strstr(message, bodies[_i].said), "got: %s", message);
    }
    buffer_free(&body);
    harness_close(&harness);
}

/* Rows are only read piece by piece once the sample is over, so this text goes beyond it. */
START_TEST(a_long_file_reads_alike_wherever_it_is_cut)
{
    static const char *const ends[] = {"\n", "\r\n", "\r", "\n\n"};
    static const char *const cells[][2] = {
        {"x", "x"}, {"é€", "é€"}, {"\"a;\"\"\"", "a;\""}, {"\"a\r\nb\"", "a\nb"}, {" y ", "y"}};
    uint64_t seed = (uint64_t)_i + 1;
    struct buffer text = {0}, wanted = {0};
    buffer_add_text(&text, "k;a;b;unused\n");
    for (size_t i = 0; text.size < 300 * KIB; i++) {
        size_t cell = unit_random(&seed, COUNT_OF(cells));
        int padding = text.size < 250 * KIB ? 1000 : 1;
        buffer_format(&text, "s;%zu,5;%s;%0*d%s", i, cells[cell][0], padding, 0,
                      ends[unit_random(&seed, COUNT_OF(ends))]);
        buffer_format(&wanted, "%ss(%zu.5 %s)", i > 0 ? " " : "", i, cells[cell][1]);
    }
    struct harness harness;
    harness_open(&harness, PAIR);
    static const size_t piece_sizes[] = {1, 7, 4096, MIB};
    const char *shown = read_pieces(&harness, buffer_slice(&text), piece_sizes[_i]);
    ck_assert(strcmp(shown, buffer_text(&wanted)) == 0);
    buffer_free(&text);
    buffer_free(&wanted);
    harness_close(&harness);
}

START_TEST(utf16_is_read_in_either_order_with_or_without_a_mark)
{
    static const uint16_t units[] = u"\ufeffk\ta\r\ns\té\U0001f600\r\n";
    unsigned first_shift = _i & 1 ? 8 : 0;
    struct buffer text = {0};
    for (const uint16_t *at = units + _i / 2; *at; at++) {
        buffer_add_byte(&text, (uint8_t)(*at >> first_shift));
        buffer_add_byte(&text, (uint8_t)(*at >> (8 - first_shift)));
    }
    struct harness harness;
    harness_open(&harness, TEXT);
    for (size_t size = 1; size <= text.size; size++)
        ck_assert_str_eq(read_pieces(&harness, buffer_slice(&text), size), "s(é\U0001f600)");
    buffer_free(&text);
    harness_close(&harness);
}

START_TEST(a_rejection_has_the_line_that_an_editor_shows)
{
    struct harness harness;
    harness_open(&harness, PAIR);
    struct slice text = slice_of_text("Title\r\n\r\nk,a,b\r\ns,1,\"x\r\ny\"\r\n\r\ns,free,z\r\n");
    ck_assert_str_eq(read_pieces(&harness, text, MIB), "s(1 x\ny) !1:a");
    ck_assert_uint_eq(harness.batch.rejections[0].line, 7);
    harness_close(&harness);
}

START_TEST(rows_that_outgrow_the_budget_hold_nothing)
{
    struct harness harness;
    harness_open(&harness, TEXT);
    harness.budget.limit = MIB;
    struct buffer text = {0};
    buffer_format(&text, "k,a\ns,x\ns,%0*d\n", (int)(4 * MIB), 0);
    ck_assert_str_eq(read_pieces(&harness, buffer_slice(&text), text.size), "no memory");
    ck_assert_uint_eq(harness.reservation.held, 0);
    buffer_free(&text);
    harness_close(&harness);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_body_is_read_rightly_or_refused_with_its_cause, 0,
                        COUNT_OF(bodies));
    tcase_add_loop_test(tests, a_long_file_reads_alike_wherever_it_is_cut, 0, 4);
    tcase_add_loop_test(tests, utf16_is_read_in_either_order_with_or_without_a_mark, 0, 4);
    tcase_add_test(tests, a_rejection_has_the_line_that_an_editor_shows);
    tcase_add_test(tests, rows_that_outgrow_the_budget_hold_nothing);
}
