/* Chunks are held to the JSON decoder: the same event must make the same entry. */
#include "ingest/decode_proto.h"

#include <stdlib.h>

#include "codec/proto/chunk.h"
#include "harness.h"

/* `i`, `f`, `s`, `p` or `l`, and values: "i1,2". Numbers are unpacked if the letter is a capital.
 */
static void add_values(struct buffer *column, char *text)
{
    const char *letters = "ifspl";
    unsigned kind = COLUMN_INTS + (unsigned)(strchr(letters, *text | 0x20) - letters);
    bool is_packed = strchr("ifl", *text++) != NULL;
    struct buffer run = {0};
    struct buffer *to = is_packed ? &run : column;
    for (char *value; (value = strsep(&text, ","));) {
        if (kind == COLUMN_STRINGS || kind == COLUMN_PCM16) {
            proto_add_bytes(to, kind, slice_of_text(value));
            continue;
        }
        if (!is_packed)
            buffer_add_byte(to, (uint8_t)(kind << 3 | (kind == COLUMN_FLOATS ? PROTO_FIXED32 : 0)));
        if (kind == COLUMN_FLOATS)
            buffer_add(to, &(float){(float)strtod(value, NULL)}, sizeof(float));
        else
            buffer_add_varint(to, (uint64_t)strtoll(value, NULL, 10));
    }
    if (is_packed)
        proto_add_bytes(column, kind, buffer_slice(&run));
    buffer_free(&run);
}

/* A Chunk is written as "SESSION STEPS name:values:values @context:values $". */
static struct buffer batch_of(const char *notation)
{
    char *copy = strdup(notation), *text = copy;
    struct buffer chunk = {0}, batch = {0};
    proto_add_bytes(&chunk, CHUNK_SESSION, slice_of_text(strsep(&text, " ")));
    proto_add_number(&chunk, CHUNK_STEPS, strtoull(strsep(&text, " "), NULL, 10));
    for (char *word; (word = strsep(&text, " "));) {
        if (*word == '$') {
            proto_add_number(&chunk, CHUNK_END, true);
            continue;
        }
        bool is_context = *word == '@';
        struct buffer column = {0};
        proto_add_bytes(&column, COLUMN_NAME, slice_of_text(strsep(&word, ":") + is_context));
        for (char *values; (values = strsep(&word, ":"));)
            add_values(&column, values);
        proto_add_bytes(&chunk, is_context ? CHUNK_CONTEXT : CHUNK_COLUMNS, buffer_slice(&column));
        buffer_free(&column);
    }
    proto_add_bytes(&batch, BATCH_CHUNKS, buffer_slice(&chunk));
    buffer_free(&chunk);
    free(copy);
    return batch;
}

static enum decode_status decode(struct harness *harness, struct slice body)
{
    harness_drop_batch(harness);
    struct proto_decoder *decoder = proto_decoder_new(harness->stream, &harness->scratch);
    struct buffer rejections = {0};
    struct batch *batch = &harness->batch;
    harness->request.body = body;
    enum decode_status status =
        decode_proto(decoder, &harness->request, batch, &rejections, &harness->error);
    REQUIRE(harness->reservation.held ==
            batch->entry.capacity + batch->rejected_lines.capacity + rejections.capacity);
    REQUIRE((rejections.size > 0) == (batch->counts.rejected + batch->counts.warned > 0));
    buffer_free(&rejections);
    proto_decoder_free(decoder);
    return status;
}

#define PLAIN "steps: {a: int64, f: {type: float, shape: [2], default: 9}}"
#define GAPS "steps: {a: {type: int64, shape: [2], missing: [-1], default: [300, 4]}}"
#define RAGGED "steps: {r: {type: float, shape: [-1, 2]}}"
#define ARRIVAL                                                                                    \
    "context: {c: {type: timestamp, from: _received}, u: {type: string, from: k}},"                \
    " steps: {a: int64, t: {type: timestamp, from: _received}}"
#define HELD                                                                                       \
    "order_by: t, dedupe_by: t, skip: {h: [x]}, context: {c: {type: timestamp, from: _received}}," \
    " steps: {t: int64, a: {type: float, missing: [-1], default: 7},"                              \
    " h: {type: string, hold: true, default: u, missing: [no]}, r: {type: timestamp, from: "       \
    "_received},"                                                                                  \
    " v: {type: int64, shape: [2], hold: true, default: 0, missing: [-1]}}"

static const struct {
    const char *keys, *chunk, *json;
} twins[] = {
    {PLAIN, "s 2 f:f1,2,3,4 a:i-1,300 $",
     "{'k':'s','_steps':{'a':[-1,300],'f':[[1,2],[3,4]]},'_end':true}"},
    {PLAIN, "s 2 f:f1:F2,3:f4 a:I0:i2", "{'k':'s','_steps':{'a':[0,2],'f':[[1,2],[3,4]]}}"},
    {PLAIN, "s 2 a:i1,2 other:sx", "{'k':'s','_steps':{'a':[1,2]}}"},
    {GAPS, "s 2 a:i1,-1,-1,2", "{'k':'s','_steps':{'a':[[1,-1],[-1,2]]}}"},
    {RAGGED, "s 3 r:f1,2,3,4,5,6:l4,0,2", "{'k':'s','_steps':{'r':[[1,2,3,4],[],[5,6]]}}"},
    {RAGGED, "s 1 r:f1,2", "{'k':'s','r':[1,2]}"},
    {ARRIVAL, "s 2 a:i1,2 t:i5,6", "{'k':'s','_steps':{'a':[1,2]}}"},
    {ARRIVAL, "s 0 $", "{'k':'s','_end':true}"},
    {"steps: {f: {type: float, min: 0.7, max: 0.8, allow_nan: true}}", "s 3 f:f0.7,0.8,nan",
     "{'k':'s','_steps':{'f':[0.7,0.8,NaN]}}"},
    {"steps: {f: {type: float, missing: [NaN], default: 1}}", "s 1 f:fnan", "{'k':'s','f':NaN}"},
    {"steps: {t: {type: timestamp, unit: ns}}", "s 1 t:i1766650000123456789",
     "{'k':'s','t':1766650000123456789}"},
    {"context: {k: int64, c: {type: string, missing: [no]}, d: bytes}, " PLAIN,
     "007 0 @c:sno @d:sABC", "{'k':7,'c':'no','d':'QUJD'}"},
    {"dedupe_by: e, steps: {e: string}", "s 3 e:s,x,", "{'k':'s','_steps':{'e':['','x','']}}"},
    {"dedupe_by: e, steps: {e: float}", "s 2 e:f1,2", "{'k':'s','_steps':{'e':[1,2]}}"},
    {"dedupe_by: e, context: {e: int64}, " PLAIN, "s 1 a:i1 @e:i5", "{'k':'s','a':1,'e':5}"},
    {"dedupe_by: e, unknown: reject, " PLAIN, "s 2 a:i1,2 @e:i-5",
     "{'k':'s','e':-5,'_steps':{'a':[1,2]}}"},
    {"dedupe_by: e, unknown: reject, " PLAIN, "s 2 a:i1,2 e:i7,8",
     "{'k':'s','_steps':{'a':[1,2],'e':[7,8]}}"},
    {"context: {k: int64, u: {type: string, from: k}}, " PLAIN, "042 1 a:i1", "{'k':'042','a':1}"},
    {"steps: {a: int64, u: {type: string, from: k}}", "s 2 a:i1,2",
     "{'k':'s','_steps':{'a':[1,2]}}"},
    {ARRIVAL, "s 0 $", "{'k':'s','_steps':[],'_end':true}"},
    {"close: {when: {a: [2]}}, " PLAIN, "s 2 a:i1,2", "{'k':'s','_steps':{'a':[1,2]}}"},
    {"close: {when: {e: [buy]}}, " PLAIN, "s 1 a:i1 e:sbuy", "{'k':'s','a':1,'e':'buy'}"},
    {"close: {when: {e: [buy]}}, " PLAIN, "s 1 a:i1 e:ssell", "{'k':'s','a':1,'e':'sell'}"},
    {HELD, "s 2 t:i1,2 a:f3,4", "{'k':'s','_steps':{'t':[1,2],'a':[3,4]}}"},
    {HELD, "s 2 t:i1,2 h:swalk,no", "{'k':'s','_steps':{'t':[1,2],'h':['walk',null]}}"},
    {HELD, "s 1 t:i1 v:i-1,2", "{'k':'s','t':1,'v':[null,2]}"},
    {HELD, "s 1 t:i1 a:f1 v:i-1,-1", "{'k':'s','t':1,'a':1}"},
    {HELD, "s 5 t:i1,2,3,4,5 a:f1,2,-1,-1,5 h:sx,no,run,no,sit",
     "{'k':'s','_steps':[{'t':2,'a':2},{'t':3,'h':'run'},{'t':4},{'t':5,'a':5,'h':'sit'}]}"},
    {"dedupe_by: e, steps: {a: int64, h: {type: float, hold: true, default: 0}}",
     "s 2 h:f1,2 e:i7,8", "{'k':'s','_steps':{'h':[1,2],'e':[7,8]}}"},
    {"steps: {a: int64, h: {type: string, first_of: [h, k], hold: true, default: u},"
     " g: {type: int64, hold: true, default: 0}}",
     "s 1 g:i1", "{'k':'s','g':1}"},
};

START_TEST(a_chunk_makes_the_entry_that_its_json_makes)
{
    struct harness harness;
    harness_open(&harness, twins[_i].keys);
    harness_run_text(&harness, twins[_i].json);
    ck_assert_uint_eq(harness.batch.counts.accepted, 1);
    size_t steps = harness.batch.counts.steps;
    struct buffer expected = {0}, body = batch_of(twins[_i].chunk);
    buffer_add_slice(&expected, buffer_slice(&harness.batch.entry));

    ck_assert_int_eq(decode(&harness, buffer_slice(&body)), DECODE_DONE);
    ck_assert_msg(harness.batch.counts.accepted == 1, "%s", harness.batch.rejections[0].message);
    ck_assert(slice_equal(buffer_slice(&harness.batch.entry), buffer_slice(&expected)));
    ck_assert_uint_eq(harness.batch.counts.steps, steps);
    buffer_free(&expected);
    buffer_free(&body);
    harness_close(&harness);
}
END_TEST

#define AUDIO "steps: {w: {type: float, shape: [2]}}, audio: {feature: w, sample_rate: 8000}"

static const struct {
    const char *keys, *chunk;
    enum reject_reason reason;
    const char *message;
} faults[] = {
    {PLAIN, "s 1 a:i1 a:i1", REJECT_SHAPE, "twice"},
    {PLAIN, "s 1 a:i1:f1", REJECT_VALUE, "several kinds"},
    {PLAIN, "s 1 a:i1:l1", REJECT_SHAPE, "no lengths"},
    {PLAIN, "s 0 a:i1", REJECT_SHAPE, "expected 0 values"},
    {PLAIN, "s 1 @a:i1", REJECT_SHAPE, "in `columns`"},
    {PLAIN, "s 1 a:i1 f:f0,inf", REJECT_VALUE, "finite"},
    {PLAIN, "s 1 a:i1 f:fnan,0", REJECT_VALUE, "finite"},
    {"unknown: reject, " PLAIN, "s 1 b:i1", REJECT_UNKNOWN, "\"b\""},
    {"dedupe_by: e, " PLAIN, "s 1 a:i1 e:i1 @e:i1", REJECT_SHAPE, "twice"},
    {"dedupe_by: e, " PLAIN, "s 2 a:i1,2 e:i1", REJECT_SHAPE, "expected 2 values"},
    {RAGGED, "s 2 r:f1,2:l1,1", REJECT_SHAPE, "multiple of 2"},
    {RAGGED, "s 2 r:f1,2:l-2,4", REJECT_SHAPE, "add up"},
    {GAPS, "s 4000000000", REJECT_SHAPE, "a column with values"},
    {"steps: {a: {type: int64, missing: [0]}}", "s 1 a:i0", REJECT_MISSING, "no default"},
    {"steps: {a: {type: int64, shape: [2], missing: [0]}}", "s 1 a:i1,0", REJECT_MISSING, "gap"},
    {"steps: {a: {type: int64, min: 0}}", "s 1 a:i-1", REJECT_VALUE, "at least 0, got -1"},
    {"steps: {t: timestamp}", "s 1 t:i9223372036854775807", REJECT_VALUE, "1980 to 2200"},
    {AUDIO, "s 1 w:pabcd", REJECT_SHAPE, "0 steps"},
};

START_TEST(a_bad_chunk_is_rejected_for_its_reason)
{
    struct harness harness;
    harness_open(&harness, faults[_i].keys);
    struct buffer body = batch_of(faults[_i].chunk);
    ck_assert_int_eq(decode(&harness, buffer_slice(&body)), DECODE_DONE);
    ck_assert_uint_eq(harness.batch.counts.rejected_by[faults[_i].reason], 1);
    const char *message = harness.batch.rejections[0].message;
    ck_assert_msg(strstr(message, faults[_i].message), "%s", message);
    ck_assert_uint_eq(harness.batch.entry.size, 0);
    buffer_free(&body);
    harness_close(&harness);
}
END_TEST

START_TEST(any_shortage_of_memory_leaves_nothing_held)
{
    struct harness harness;
    harness_open(&harness, PLAIN);
    struct buffer body = batch_of("s 1 a:sx"), good = batch_of("s 2 a:i1,2");
    buffer_add_slice(&body, buffer_slice(&good));
    for (harness.budget.limit = 0; decode(&harness, buffer_slice(&body)) != DECODE_DONE;
         harness.budget.limit++)
        REQUIRE(harness.reservation.held == 0 && harness.reservation.never_fits);
    ck_assert_uint_gt(harness.budget.limit, 0);
    ck_assert_uint_eq(harness.batch.counts.accepted, 1);
    ck_assert_uint_eq(harness.batch.counts.rejected, 1);
    buffer_free(&body);
    buffer_free(&good);
    harness_close(&harness);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_chunk_makes_the_entry_that_its_json_makes, 0, COUNT_OF(twins));
    tcase_add_loop_test(tests, a_bad_chunk_is_rejected_for_its_reason, 0, COUNT_OF(faults));
    tcase_add_test(tests, any_shortage_of_memory_leaves_nothing_held);
}
