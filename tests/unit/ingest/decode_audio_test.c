#include <math.h>

#include "harness.h"
#include "ingest/decode_audio.h"

#define MONO                                                                                       \
    "audio: {feature: w, sample_rate: 8000}, steps: {w: {type: float, shape: [4]}}, "              \
    "context: {n: {type: int64, default: 0}, s: {type: string, default: '', from: a.b}}"
#define BYTES(text)                                                                                \
    {                                                                                              \
        (const uint8_t *)(text), sizeof(text) - 1                                                  \
    }

/* A mono file of 8000 Hz, up to the size of its data. */
#define FORMAT(tag, frame, bits)                                                                   \
    "fmt \x10\0\0\0" tag "\0\1\0\x40\x1f\0\0\0\0\0\0" frame "\0" bits "\0"
#define WAV(tag, frame, bits) "RIFF\0\0\0\0WAVE" FORMAT(tag, frame, bits) "data"
#define WAV16 WAV("\1", "\2", "\x10")
#define RF64(size) "RF64\xff\xff\xff\xffWAVEds64\x10\0\0\0--------" size FORMAT("\1", "\2", "\x10")
#define EXTENSIBLE16(guid_end)                                                                     \
    "RIFF\0\0\0\0WAVEfmt \x28\0\0\0\xfe\xff\1\0\x40\x1f\0\0\0\0\0\0\2\0\x10\0\x16\0\x10\0\0\0\0\0" \
    "\1\0\0\0" guid_end "data\4\0\0\0"
#define WAV_OF(channels, frame)                                                                    \
    "RIFF\0\0\0\0WAVEfmt \x10\0\0\0\1\0" channels "\0\x40\x1f\0\0\0\0\0\0" frame "\0\x10\0data"
#define ID3 "ID3\3\0\0\0\0\0\2--"
#define HALVES "\0\x40\0\xc0"

struct bench {
    struct harness harness;
    struct audio_request notes;
    struct buffer fields;
    struct event event;
};

static void bench_open(struct bench *bench, const char *keys)
{
    *bench = (struct bench){0};
    harness_open(&bench->harness, keys);
    bench->harness.request.key = slice_of_text("k");
}

static void bench_close(struct bench *bench)
{
    buffer_free(&bench->fields);
    harness_close(&bench->harness);
}

static void bench_add_field(struct bench *bench, const char *name, const char *text)
{
    buffer_add_sized(&bench->fields, slice_of_text(name));
    buffer_add_sized(&bench->fields, slice_of_text(text));
}

static const char *show_audio(struct bench *bench)
{
    struct harness *harness = &bench->harness;
    harness->shown.size = 0;
    show_entry(harness);
    struct cursor from =
        entry_open_batch(buffer_slice(&harness->batch.entry), &(struct batch_head){0});
    entry_take_event(&from, &bench->event);
    if (bench->event.samples_are_floats)
        show_payload(&harness->shown, FEATURE_FLOAT, bench->event.samples);
    else
        buffer_format(&harness->shown, "%zu bytes", bench->event.samples.size);
    return buffer_text(&harness->shown);
}

/* The event as harness.h shows it and then its samples, or the message of its rejection. */
static const char *bench_run(struct bench *bench, struct slice body)
{
    struct harness *harness = &bench->harness;
    struct batch *batch = &harness->batch;
    harness_drop_batch(harness);
    harness->request.body = body;
    bench->notes.fields = buffer_slice(&bench->fields);
    enum decode_status status =
        decode_audio(harness->decoder, &harness->request, &bench->notes, batch, &harness->error);
    REQUIRE(harness->reservation.held == batch->entry.capacity + batch->rejected_lines.capacity);
    if (status != DECODE_DONE)
        return harness->error.message;
    return batch->counts.accepted > 0 ? show_audio(bench) : batch->rejections[0].message;
}

static void expect_part(const char *outcome, const char *part)
{
    ck_assert_msg(strstr(outcome, part), "%s\nlacks: %s", outcome, part);
}

static const struct {
    struct slice body;
    const char *outcome;
    const char *content_type;
} bodies[] = {
    {BYTES("abc"), "k 3 bytes", ""},
    {BYTES("RIFF----WAV"), "k 11 bytes", ""},
    {BYTES("\xff\xfb\x90\0ID3"), "k 7 bytes", "audio/pcm;rate=8000"},
    {BYTES(""), "k 0 bytes", "application/json"},
    {BYTES(WAV16 "\4\0\0\0" HALVES), "k$ 0.5,-0.5", "audio/mpeg"},
    {BYTES(WAV16 "\2\0\0\0\0\x80LIST\0\0\0\0"), "k$ -1", ""},
    {BYTES(WAV("\1", "\1", "\x08") "\3\0\0\0\0\x80\xc0"), "k$ -1,0,0.5", ""},
    {BYTES(WAV("\3", "\4", "\x20") "\4\0\0\0\0\0\0\x40"), "k$ 2", ""},
    {BYTES(WAV("\6", "\1", "\x08") "\1\0\0\0\xaa"), "k$ 0.984375", ""},
    {BYTES("RIFF\0\0\0\0WAVEodd \1\0\0\0x\0" FORMAT("\1", "\2", "\x10") "data\4\0\0\0" HALVES),
     "k$ 0.5,-0.5", ""},
    {BYTES(RF64("\2\0\0\0\0\0\0\0") "data\xff\xff\xff\xff\0\x20" HALVES), "k$ 0.25", ""},
    {BYTES(EXTENSIBLE16("\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71") HALVES), "k$ 0.5,-0.5", ""},
    {BYTES(EXTENSIBLE16("\x21\x07\xd3\x11\x86\x44\xc8\xc1\xca\0\0\0") HALVES), "k$ 0.5,-0.5", ""},
    {BYTES(EXTENSIBLE16("a vendor's..") HALVES), "expected a WAV file of integer PCM", ""},

    {BYTES(WAV16 "\0\0\0\0" HALVES), "k$ 0.5,-0.5", ""},
    {BYTES(WAV16 "\0\0\0\0\0\0\0\0\0\0\0\0"), "k$ 0,0,0,0", ""},
    {BYTES(WAV16 "\0\xf0\xff\x7f" HALVES), "k$ 0.5,-0.5", ""},
    {BYTES(WAV16 "\0\0\0\x80" HALVES), "k$ 0.5,-0.5", ""},
    {BYTES(WAV16 "\xff\xff\xff\xff" HALVES "x"), "k$ 0.5,-0.5", ""},
    {BYTES(RF64("\0\0\0\0\0\0\0\0") "data\xff\xff\xff\xff" HALVES), "k$ 0.5,-0.5", ""},
    {BYTES(WAV16 "\0\0\0\0"), "k$ 0 bytes", ""},
    {BYTES(WAV16 "\0\0\0\0LIST\4\0\0\0INFO"), "k$ 0 bytes", ""},

    {BYTES(WAV16 "\5\0\0\0" HALVES), "its header says 5 bytes of data, but 4 follow", ""},
    {BYTES(WAV16 "\0\0\0\x70" HALVES), "cut short", ""},
    {BYTES(RF64("\0\0\0\0\1\0\0\0") "data\xff\xff\xff\xff" HALVES), "says 4294967296 bytes", ""},
    {BYTES(WAV16), "no data chunk", ""},
    {BYTES("RIFF\0\0\0\0WAVEdata\4\0\0\0" HALVES), "no whole fmt chunk", ""},
    {BYTES(WAV("\1", "\x08", "\x40") "\0\0\0\0"), "got 64-bit integer PCM", ""},
    {BYTES(WAV("\1", "\4", "\x18") "\4\0\0\0" HALVES), "channels: 1, bytes in a frame: 4", ""},
    {BYTES(WAV("\1", "\0", "\0") "\4\0\0\0" HALVES), "got 0-bit", ""},
    {BYTES(WAV("\x11", "\4", "\4") "\4\0\0\0" HALVES), "got 4-bit IMA ADPCM", ""},
    {BYTES(WAV("\x77", "\2", "\x10") "\4\0\0\0" HALVES), "unknown kind (format 0x0077", ""},
    {BYTES(WAV("\3", "\4", "\x20") "\x08\0\0\0\0\0\0\0\0\0\xc0\x7f"), "got NaN in frame 1", ""},
    {BYTES(WAV("\3", "\x08", "\x40") "\x08\0\0\0\0\0\0\0\0\0\0\x70"), "got infinity in frame 0",
     ""},

    {BYTES(WAV_OF("\0", "\0") "\4\0\0\0" HALVES), "channels: 0", ""},
    {BYTES(WAV_OF("\2", "\4") "\4\0\0\0" HALVES), "got 2; `audio.convert: true`", ""},

    {BYTES(ID3 WAV16 "\4\0\0\0" HALVES), "k$ 0.5,-0.5", ""},
    {BYTES(ID3 "\0\0" ID3 WAV16 "\4\0\0\0" HALVES), "k$ 0.5,-0.5", ""},
    {BYTES("ID3\4\0\x10\0\0\0\1-3DI-------" WAV16 "\4\0\0\0" HALVES), "k$ 0.5,-0.5", ""},
    {BYTES(""), "k 0 bytes", "audio/mpeg"},
    {BYTES("fLaC\x80\0\0\x22"), "the FLAC file is cut short", ""},
    {BYTES("fLaC\x81\0\0\0"), "its first block is not STREAMINFO", "audio/flac"},
    {BYTES("OggS\0\2\0\0"), "the Ogg file is cut short", "audio/wav"},
    {BYTES("ID3\4\0\0\0\0"), "nothing follows its ID3 tag", ""},
    {BYTES(ID3 "\xff\xfb\x90\0"), "it has no whole frame", ""},
    {BYTES(ID3 "\xff\xfd\x90\0"), "a frame of Layer III", ""},
    {BYTES(ID3 "FORM----AIFF"), "got AIFF", ""},
    {BYTES(HALVES), "expected a FLAC file", "audio/flac"},
    {BYTES(HALVES), "expected an Ogg file", "audio/ogg; codecs=opus"},
    {BYTES("\x1a\x45\xdf\xa3\x9f\x42\x86\x81"), "got WebM", ""},
    {BYTES("\0\0\0\x1c"
           "ftypM4A "),
     "got MP4", ""},
    {BYTES(HALVES), "expected a WAV file, which starts with", "Audio/WAV"},
    {BYTES(HALVES), "expected an MP3 file", "audio/mpeg"},
    {BYTES(HALVES), "got Content-Type \"audio/PCMU\"", "audio/PCMU"},
    {BYTES(HALVES), "got Content-Type \"multipart/form-data\"", "multipart/form-data"},
};

START_TEST(each_body_gives_its_samples_or_is_refused_by_name)
{
    struct bench bench;
    bench_open(&bench, MONO);
    bench.notes.content_type = slice_of_text(bodies[_i].content_type);
    const char *outcome = bench_run(&bench, bodies[_i].body);
    if (bench.harness.batch.counts.accepted > 0)
        ck_assert_str_eq(outcome, bodies[_i].outcome);
    else
        expect_part(outcome, bodies[_i].outcome);
    bench_close(&bench);
}

START_TEST(the_largest_integer_stays_below_one)
{
    struct bench bench;
    bench_open(&bench, MONO);
    bench_run(&bench, (struct slice)BYTES(WAV("\1", "\4", "\x20") "\4\0\0\0\xff\xff\xff\x7f"));
    float sample;
    memcpy(&sample, bench.event.samples.data, sizeof sample);
    ck_assert(sample == nextafterf(1, 0));
    bench_close(&bench);
}

#define WITH_STEP(rest)                                                                            \
    "audio: {feature: w, sample_rate: 8000}, "                                                     \
    "steps: {w: {type: float, shape: [4], allow_nan: true}, v: {type: int64, default: 0}}, " rest

static const struct {
    const char *keys;
    const char *name;
    const char *text;
    struct slice body;
    const char *outcome;
} fields[] = {
    {MONO, "n", "7", BYTES("ab"), "k{7 -} 2 bytes"},
    {MONO, "a.b", "x y", BYTES(""), "k{- x y} 0 bytes"},
    {MONO, "k", "other", BYTES("ab"), "k 2 bytes"},
    {MONO, "_end", "true", BYTES("ab"), "k$ 2 bytes"},
    {MONO, "u", "\xff", BYTES(""), "k 0 bytes"},
    {MONO, "n", "seven", BYTES("ab"), "expected an integer, got \"seven\""},
    {MONO, "a.b", "\xff", BYTES("ab"), "expected UTF-8 text"},
    {MONO ", unknown: reject", "a", "1", BYTES("ab"), "(`unknown: reject`), got \"a\""},
    {MONO ", unknown: reject", "_steps", "1", BYTES("ab"), "(`unknown: reject`), got \"_steps\""},
    {MONO ", unknown: reject, dedupe_by: i", "i", "1", BYTES("ab"), "k#1 2 bytes"},
    {MONO ", close: {when: {n: [3]}}", "n", "3", BYTES("ab"), "k{3 -}$ 2 bytes"},
    {WITH_STEP(""), "v", "1", BYTES("ab"), "got a step field"},
    {WITH_STEP(""), "u", "", BYTES(WAV("\3", "\4", "\x20") "\4\0\0\0\0\0\xc0\x7f"), "k$ nan"},
    {WITH_STEP("context: {t: {type: timestamp, from: _received}}"), "u", "", BYTES(""),
     "k 0 bytes"},
};

START_TEST(fields_follow_the_rules_for_events)
{
    struct bench bench;
    bench_open(&bench, fields[_i].keys);
    bench_add_field(&bench, fields[_i].name, fields[_i].text);
    expect_part(bench_run(&bench, fields[_i].body), fields[_i].outcome);
    bench_close(&bench);
}

START_TEST(a_file_whose_samples_cannot_be_paid_for_is_not_blamed)
{
    struct bench bench;
    bench_open(&bench, MONO);
    struct buffer file = {0};
    buffer_add_slice(&file, (struct slice)BYTES(WAV16 "\xff\xff\xff\xff"));
    memset(buffer_reserve(&file, MIB), 0, MIB);
    file.size += MIB;
    /* Enough for the entry, but not for the samples as well. */
    bench.harness.budget.limit = 3 * MIB;
    expect_part(bench_run(&bench, buffer_slice(&file)), "more memory than");
    ck_assert(bench.harness.reservation.held == 0 && bench.harness.reservation.never_fits);
    buffer_free(&file);
    bench_close(&bench);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_body_gives_its_samples_or_is_refused_by_name, 0,
                        COUNT_OF(bodies));
    tcase_add_test(tests, the_largest_integer_stays_below_one);
    tcase_add_loop_test(tests, fields_follow_the_rules_for_events, 0, COUNT_OF(fields));
    tcase_add_test(tests, a_file_whose_samples_cannot_be_paid_for_is_not_blamed);
}
