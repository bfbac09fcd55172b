/* Bodies and lines are written with ' for ", as in harness.h. */
#include "harness.h"
#include "round_trip.h"

#define STREAM                                                                                     \
    "archive: true, dedupe_by: e, skip: {bot: [1]}, context: {c: string},"                         \
    " steps: {a: float, at: {type: timestamp, from: _received}}"
#define AUDIO                                                                                      \
    "archive: true, skip: {bot: [1]}, audio: {feature: w, sample_rate: 8000},"                     \
    " context: {c: int64}, steps: {w: {type: float, shape: [2]}}"
#define LONG_TOKEN "Zm9v/YmFy+c2VjcmV0=="
#define TOKENS ", tokens: [web, '" LONG_TOKEN "']"
#define WAV_OF_TWO_SAMPLES                                                                         \
    "RIFF(\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x40\x1f\0\0\x80\x3e\0\0\2\0\x10\0data\4\0\0\0abcd"
#define BYTES(text)                                                                                \
    {                                                                                              \
        (const uint8_t *)(text), sizeof(text) - 1                                                  \
    }
/* {session: "s", steps: 1, columns: [{name: "a", floats: [1.5]}]} */
#define CHUNK                                                                                      \
    "\x0a\x01s\x10\x01\x1a\x09\x0a\x01"                                                            \
    "a\x1a\x04\0\0\xc0\x3f"

static struct buffer requoted(struct slice text, uint8_t from, uint8_t to)
{
    struct buffer copy = {0};
    for (size_t i = 0; i < text.size; i++)
        buffer_add_byte(&copy, text.data[i] == from ? to : text.data[i]);
    return copy;
}

static void assert_holds(const struct buffer *lines, const char *part)
{
    struct buffer shown = requoted(buffer_slice(lines), '"', '\'');
    ck_assert_msg(strstr(buffer_text(&shown), part), "%s lacks %s", buffer_text(&shown), part);
    buffer_free(&shown);
}

static const struct sending {
    const char *stream;
    enum sent_format format;
    bool closes;
    struct slice body;
    const char *archived; /* a part of the lines, as is the next */
    const char *rejected;
    const char *key;
    struct slice fields;
    const char *events_at;
} sendings[] = {
    {STREAM, SENT_JSON,
     .body = BYTES("{'k':'s', 'a':1,'x':[-0.1e+5,{'y':null}],'e':'\\ud83d\\ude00'}"),
     "'index':0,'key':'s','event':{'k':'s', 'a':1,'x':[-0.1e+5,{'y':null}],'e':'\\ud83d\\ude00'}}"},
    {STREAM, SENT_JSON, .body = BYTES("[7,{'k':'q\\'','a':'x'},{'k':'s',\r\n'a':1}]"),
     "'index':2,'key':'s','event':{'k':'s',  'a':1}}", "'index':1,'key':'q\\'','reason':'value'"},
    {STREAM, SENT_JSON, .body = BYTES("{'k':7,'bot':1}\n{'bot':1}"),
     "'key':'7','event':{'k':7,'bot':1}}"},
    {STREAM, SENT_JSON,
     .body = BYTES("{'k':'s','_steps':[{'a':1,'e':1},{'bot':1},{'a':2}],'_end':true}"),
     "{'bot':1}"},
    {STREAM, SENT_JSON, .body = BYTES("{'k':'\xff'}"), "", "'raw_base64':'eyJrIjoi/yJ9'"},
    {STREAM, SENT_JSON, .body = BYTES("{'a':1}\n{}"), "'url_key':'s','event':{'a':1}",
     "'url_key':'s'", "s"},
    {STREAM, SENT_JSON, .body = BYTES(""), "'url_key':'s','closes':true,'event':{}", .key = "s",
     .closes = true},
    {STREAM, SENT_JSON, .body = BYTES("{'b':[{'k':'s','a':1}],'x':1}"), "'event':{'k':'s','a':1}}",
     .events_at = "b"},
    {STREAM, SENT_JSON, .body = BYTES("{'k':'own','a':1}\n{'a':'x'}\nbroken"),
     "'key':'s','fields':'k=s&c=a%20b&_key=%FF%00','event':{'k':'own','a':1}",
     "'index':2,'key':'s','fields':'k=s&c=a%20b&_key=%FF%00'",
     .fields = BYTES("\1k\1s\1c\3a b\4_key\2\xff\0")},
    {STREAM TOKENS, SENT_JSON, .body = BYTES("{'k':'s','a':1}"),
     "'fields':'w=***&u=x********************'", .fields = BYTES("\1w\3web\1u\x15x" LONG_TOKEN)},

    {STREAM, SENT_CSV, .body = BYTES("title\n\nk;a;c\ns;1.234,5;'x\ny'\ns;1.234;\nt;x;\ns;1\n"),
     "'csv':{'delimiter':';','header':'k;a;c'},'marks_seen':6,'raw':'s;1.234;'}",
     "'key':'t','format':'csv','csv':{'delimiter':';','header':'k;a;c'}"},
    {STREAM, SENT_CSV, .body = BYTES("k,a,bot\n\xe9,1,\ns,x,1\n"), "'key':'\xc3\xa9'"},
    {STREAM, SENT_CSV, .body = BYTES("'k','a'\n'1',s,1\n'2',s,2\n"), "'row_names':true"},
    {STREAM, SENT_CSV, .body = BYTES("k,a\ns,1,\ns,2,\n"), "'width':3"},
    {STREAM, SENT_CSV, .body = BYTES("k,a;\ns,1;\ns,2;\n"), "'terminator':true"},
    {STREAM ", csv: {delimiter: whitespace, decimal: comma, columns: [x, a]}", SENT_CSV,
     .body = BYTES(" 1  1,234\n"),
     "{'delimiter':'whitespace','columns':['x','a'],'decimal':'comma'}", .key = "s"},

    {STREAM, SENT_CHUNK,
     .body = BYTES("\x12\x03\x0a\x01t\x12\x10" CHUNK "\x12\x05\x0a\x01u\x10\x01"),
     "'index':1,'key':'s','format':'chunk','chunk':'CgFzEAEaCQoBYRoEAADAPw=='}",
     "'key':'u','format':'chunk','chunk':'CgF1EAE='"},
    {AUDIO, SENT_CHUNK,
     .body = BYTES("\x12\x0e\x0a\x01s\x1a\x09\x0a\x01w\x2a\x04"
                   "abcd\x12\x0b\x1a\x09\x0a\x01w\x2a\x04"
                   "abcd"),
     "'format':'chunk'", "\\'pcm16\\':[{\\'bytes\\':4}]"},

    {AUDIO, SENT_AUDIO, .body = BYTES("abcd"), "'query':'c=5&x%20y=%FF%26','audio':'YWJjZA=='}",
     .key = "s",
     .fields = BYTES("\1c\1"
                     "5\3x y\2\xff&")},
    {AUDIO, SENT_AUDIO, .body = BYTES("===="), "'audio':'PT09PQ=='", .key = "s"},
    {AUDIO, SENT_AUDIO, .body = BYTES(WAV_OF_TWO_SAMPLES), "'audio':'UklGR", .key = "s"},
    {AUDIO, SENT_AUDIO, .body = BYTES("abcd"), "'query':'bot=1'", .key = "s",
     .fields = BYTES("\3bot\1"
                     "1")},
    {AUDIO, SENT_AUDIO, .body = BYTES("abcd"), "", "'omitted':'audio'", "s", BYTES("\1c\1x")},

    /* A short token is hidden only where it cannot be ordinary data. */
    {STREAM TOKENS, SENT_JSON,
     .body = BYTES("{'k':'web','a':1,'c':'web','web':'a web page','w':'web','u':'?token=web&x'}"),
     "{'k':'web','a':1,'c':'web','web':'a web page','w':'***','u':'?token=***&x'}"},
    {STREAM TOKENS, SENT_JSON,
     .body = BYTES("{'k':'s','a':1,'u':'x" LONG_TOKEN "y','v':'Zm9v\\/YmFy%2Bc2VjcmV0\\u003d='}"),
     "'event':{'k':'s','a':1,'u':'x********************y','v':'****************************'}"},
    {STREAM TOKENS, SENT_CSV,
     .body = BYTES("k,a,c,w,u\ns,1,web,'web',webs " LONG_TOKEN "\ns,web\n"),
     "'raw':'s,1,web,\\'***\\',webs ********************'", "'raw':'s,***'"},
    {STREAM TOKENS, SENT_CHUNK, .body = BYTES("\x12\x1a" CHUNK "\x22\x08\x0a\x01w\x22\x03web"),
     "'chunk':'CgFzEAEaCQoBYRoEAADAPyIICgF3IgMqKio='"},
    {AUDIO TOKENS, SENT_AUDIO, .body = BYTES(""), "'query':'x=***'", .key = "s",
     .fields = BYTES("\1x\3web")},
};

static struct round_trip archive_body(struct harness *harness, const struct sending *sending,
                                      size_t memory_bytes)
{
    harness_open(harness, sending->stream);
    struct buffer body = requoted(sending->body, '\'', '"'), fields = {0};
    buffer_add_slice(&fields, sending->fields);
    struct round_trip trip = {
        .stream = harness->stream,
        .format = sending->format,
        .request = {.body = buffer_slice(&body),
                    .closes = sending->closes,
                    .events_at = sending->events_at},
        .audio = {.fields = buffer_slice(&fields), slice_of_text("")},
        .memory_bytes = memory_bytes,
    };
    if (sending->format == SENT_JSON)
        trip.request.given_fields = buffer_slice(&fields);
    if (sending->key)
        trip.request.key = slice_of_text(sending->key);
    round_trip_run(&trip);
    buffer_free(&fields);
    buffer_free(&body);
    return trip;
}

START_TEST(a_line_gives_the_same_event_again)
{
    const struct sending *sending = &sendings[_i];
    struct harness harness;
    struct round_trip trip = archive_body(&harness, sending, 0);
    ck_assert_int_eq(trip.status, DECODE_DONE);
    assert_holds(&trip.archived, sending->archived);
    if (sending->rejected)
        assert_holds(&trip.rejected, sending->rejected);
    else
        ck_assert_str_eq(buffer_text(&trip.rejected), "");
    round_trip_release(&trip);
    harness_close(&harness);
}

START_TEST(with_little_memory_a_body_is_archived_whole_or_refused)
{
    struct harness harness;
    struct round_trip whole = archive_body(&harness, &sendings[_i], 0);
    harness_close(&harness);
    for (size_t bytes = 1; bytes < 6000; bytes += 97) {
        struct round_trip trip = archive_body(&harness, &sendings[_i], bytes);
        REQUIRE(trip.status == DECODE_NO_MEMORY ||
                slice_equal(buffer_slice(&trip.archived), buffer_slice(&whole.archived)));
        round_trip_release(&trip);
        harness_close(&harness);
    }
    round_trip_release(&whole);
}

#define DEEP_8(json) "[[[[[[[[" json "]]]]]]]]"
#define DEEP_32(json) DEEP_8(DEEP_8(DEEP_8(DEEP_8(json))))

static const char *const lax_values[] = {
    "NaN",
    "-Infinity",
    "01",
    "1.",
    "+1",
    "1e",
    "-",
    "tru",
    "nulls",
    "[1,x]",
    "a'b'",
    "'\\x'",
    "'\\u12'",
    "'\\ud83d'",
    "'\\ude00'",
    "{'\\q':1}",
    DEEP_32(DEEP_32("[1 1]")),
};

START_TEST(an_event_that_is_not_strict_json_is_kept_as_text)
{
    struct buffer body = {0};
    buffer_format(&body, "{'k':'s','a':1,'x':%s}", lax_values[_i]);
    struct harness harness;
    struct round_trip trip = archive_body(
        &harness, &(struct sending){STREAM, SENT_JSON, .body = buffer_slice(&body)}, 0);
    assert_holds(&trip.archived, "'key':'s','raw':'{\\'k\\':");
    round_trip_release(&trip);
    harness_close(&harness);
    buffer_free(&body);
}

START_TEST(a_key_that_holds_a_token_is_not_archived)
{
    struct harness harness;
    harness_open(&harness, STREAM TOKENS);
    ck_assert_str_eq(harness_run_text(&harness, "{'k':'x" LONG_TOKEN "','a':1}"), "!0:k");
    ck_assert_ptr_null(strstr(buffer_text(&harness.batch.rejected_lines), "YmFy"));
    harness_close(&harness);
}

START_TEST(a_long_header_above_tiny_rows_is_bounded)
{
    struct buffer body = {0};
    buffer_format(&body, "k,a,%0100000d\n", 0);
    for (size_t i = 0; i < 2000; i++)
        buffer_add_text(&body, _i ? "s,1,\n" : "s,x,\n");
    struct harness harness;
    struct round_trip trip =
        archive_body(&harness, &(struct sending){STREAM, SENT_CSV, .body = buffer_slice(&body)}, 0);
    ck_assert_int_eq(trip.status, _i ? DECODE_UNREADABLE : DECODE_DONE);
    ck_assert_uint_lt(trip.rejected.size, body.size + MIB);
    ck_assert_uint_eq(trip.counts.rejected_unkept, _i ? 0 : 1989);
    round_trip_release(&trip);
    harness_close(&harness);
    buffer_free(&body);
}

#define PLAIN "steps: {a: float}"
#define NEW "{'version':2,'received_us':5,"
#define OLD "{'time':'2025-12-25T08:06:40.123Z','reason':'value',"
#define CSV(dialect, row) NEW "'format':'csv','csv':{" dialect "},'raw':'" row "'}"

/* A stream, a line, and its event or a part of the error. */
static const char *const readings[][3] = {
    {"steps: {t: {type: timestamp, from: _received}}", NEW "'event':{'k':'s'}}\n", "s(5)"},
    {"steps: {t: {type: timestamp, from: _received}}", OLD "'raw':'{\\'k\\':1}'}",
     "1(1766650000123000)"},

    {PLAIN ", csv: {decimal: comma}", CSV("'delimiter':';','header':'k;a'", "s;1,500"), "s(1.5)"},
    {PLAIN ", csv: {delimiter: pipe}", CSV("'delimiter':',','header':'k|a'", "s|2"), "s(2)"},
    {PLAIN ", csv: {delimiter: pipe}", CSV("'delimiter':',','header':'k,a'", "s,2"), "s(2)"},
    {PLAIN ", csv: {columns: [a, k]}", CSV("'delimiter':',','columns':['k','a']", "1,2"), "2(1)"},
    {PLAIN ", csv: {columns: [a, k]}", CSV("'delimiter':',','header':'k,a'", "1,2"), "1(2)"},
    {PLAIN ", csv: {columns: [x, a, k]}", CSV("'delimiter':',','columns':['k','a']", "1,2"),
     "1(2)"},
    {PLAIN ", csv: {encoding: latin1}",
     CSV("'delimiter':',','header':'k,a'", "','raw_base64':'6Swx"), "\xc3\xa9(1)"},
    {PLAIN, CSV("'delimiter':',','header':'x,y'", "1,2"), "expected a header that names"},
    {PLAIN, CSV("'header':'k,a'", "1,2"), "\"csv\": \"delimiter\": expected"},

    {PLAIN, OLD "'line':2,'raw':'s;1'}", "without its header"},
    {PLAIN ", csv: {columns: [k, a]}", OLD "'line':2,'raw':'s;1'}", "s(1)"},
    {PLAIN, "{'file':'x','time':'2025-12-25T08:06:40Z','line':2,'raw':'{\\'k\\':1,\\'a\\':2}'}",
     "1(2)"},
    {PLAIN, OLD "'raw':'4 bytes of audio for s'}", "holds no audio"},
    {"context: {c: bytes}, steps: {a: float, n: {type: int64, shape: [-1]}}",
     OLD
     "'raw':'{\\'session\\':\\'s\\',\\'steps\\':2,\\'columns\\':[{\\'name\\':\\'a\\',\\'floats\\':"
     "[0.1,1e+20]},{\\'name\\':\\'n\\',\\'ints\\':[-1,2,3],\\'lengths\\':[1,2]}],\\'context\\':[{"
     "\\'name\\':\\'c\\',\\'strings\\':[{\\'base64\\':\\'/w==\\'}]}],\\'end\\':true}'}",
     "s{\xff}(0.1 -1)(1e+20 2,3)$"},

    {PLAIN, NEW "'raw_base64':'eyJrIjoiPz8\\/IiwiYSI6MX0='}", "\?\?\?(1)"},
    {PLAIN, NEW "'event':{'k':'s'", "cut short"},
    {PLAIN, "{'k':'s','a':1}", "`seqd import` takes plain events"},
    {PLAIN, "{'version':3}", "newer seqd"},
    {PLAIN, NEW "'index':-1}", "\"index\": expected an integer"},
    {PLAIN, NEW "'key':'s'}", "has no event"},
    {PLAIN, NEW "'raw':' '}", "is empty"},
    {PLAIN, NEW "'omitted':'rest','raw':'{'}", "too long"},
    {PLAIN, NEW "'format':'chunk','chunk':'!'}", "expected base64"},
    {PLAIN, NEW "'format':'audio','url_key':'s','audio':''}", "has no `audio`"},
};

START_TEST(a_line_is_read_as_far_as_it_allows)
{
    struct harness harness;
    harness_open(&harness, readings[_i][0]);
    struct line_decoder *decoder = line_decoder_new(harness.stream, &harness.scratch);
    struct buffer line = requoted(slice_of_text(readings[_i][1]), '\'', '"');
    if (decode_line(decoder, buffer_slice(&line), &harness.reservation, &harness.batch,
                    &harness.error) == DECODE_DONE) {
        ck_assert_msg(harness.batch.counts.accepted == 1, "%s", harness.batch.rejections->message);
        show_entry(&harness);
        harness.shown.size--;
        ck_assert_str_eq(buffer_text(&harness.shown), readings[_i][2]);
    } else {
        ck_assert_msg(strstr(harness.error.message, readings[_i][2]), "%s", harness.error.message);
    }
    buffer_free(&line);
    line_decoder_free(decoder);
    harness_close(&harness);
}

START_TEST(a_rejected_line_that_is_now_accepted_takes_the_archives_form)
{
    struct harness harness;
    harness_open(&harness, PLAIN);
    struct line_decoder *decoder = line_decoder_new(harness.stream, &harness.scratch);
    struct buffer archived = {0};
    struct buffer line =
        requoted(slice_of_text(OLD "'field':'a','raw':'{\\'k\\':7,\\n\\'a\\':2}'}"), '\'', '"');
    ck_assert_int_eq(decode_line(decoder, buffer_slice(&line), &harness.reservation, &harness.batch,
                                 &harness.error),
                     DECODE_DONE);
    ck_assert(line_decoder_add_archived(decoder, &harness.reservation, &archived));
    assert_holds(&archived,
                 "{'order':1766650000123000,'version':2,'time':'2025-12-25T08:06:40.123Z',"
                 "'received_us':1766650000123000,'index':0,'key':'7',"
                 "'event':{'k':7, 'a':2}}\n");
    buffer_free(&archived);
    buffer_free(&line);
    line_decoder_free(decoder);
    harness_close(&harness);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_line_gives_the_same_event_again, 0, COUNT_OF(sendings));
    tcase_add_loop_test(tests, with_little_memory_a_body_is_archived_whole_or_refused, 0,
                        COUNT_OF(sendings));
    tcase_add_loop_test(tests, an_event_that_is_not_strict_json_is_kept_as_text, 0,
                        COUNT_OF(lax_values));
    tcase_add_test(tests, a_key_that_holds_a_token_is_not_archived);
    tcase_add_loop_test(tests, a_long_header_above_tiny_rows_is_bounded, 0, 2);
    tcase_add_loop_test(tests, a_line_is_read_as_far_as_it_allows, 0, COUNT_OF(readings));
    tcase_add_test(tests, a_rejected_line_that_is_now_accepted_takes_the_archives_form);
}
