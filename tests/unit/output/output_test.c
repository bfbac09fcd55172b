#include <glob.h>
#include <stdio.h>

#include "config/load.h"
#include "output/ledger.h"
#include "output/output.h"
#include "support/unit.h"
#include "util/decompress.h"
#include "util/wire.h"

#define FIRST_DRAFT "out/_tmp/w/1" /* after the schema */

static const struct output_place place = {"out", "w", "n1", "ledger", .buffer_bytes = MIB};
static struct metrics *metrics;
static struct stream *stream;
static struct error error;

static void prepare(const char *compression)
{
    struct path yaml = path_format("session_key: k\nsteps: {t: int64}\n"
                                   "output: {shards: 1, compression: %s, rotate: {records: 4}}",
                                   compression);
    stream = config_parse_stream(slice_of_text("s"), slice_of_text(yaml.text), &error);
    ck_assert_msg(stream, "%s", error.message);
    metrics = metrics_new();
    struct ledger ledger;
    ledger_init(&ledger);
    ck_assert(ledger_save(&ledger, place.ledger_path, &error));
}

static struct output *start(void)
{
    struct output *output = output_open(&place, 0, (struct moment){1, 1}, metrics, &error);
    ck_assert_msg(output, "%s", error.message);
    return output;
}

/* One sequence for each letter, with "#" and the letter as its key. */
static void add(struct output *output, const char *letters, int64_t wall_ms)
{
    for (; *letters; letters++) {
        char key[] = {'#', *letters};
        const uint8_t *step = (const uint8_t[]){1, 7};
        output_add(output, &(struct sequence){stream, slice_of(key, 2), slice_of_text(""), &step, 1,
                                              .closed_wall_ms = wall_ms});
    }
}

static void add_letters_of_file(struct buffer *letters, const char *path)
{
    struct buffer file = {0};
    struct buffer plain = {0};
    ck_assert(file_load(path, &file, &error));
    struct slice bytes = buffer_slice(&file);
    if (stream->output.compression != COMPRESSION_NONE) {
        struct decompressor *decompressor =
            decompressor_new(decompressor_detect_format(bytes), 8 * MIB);
        ck_assert(decompressor_run(decompressor, &bytes, &plain, MIB, &error));
        ck_assert(decompressor_finish(decompressor, &error));
        decompressor_free(decompressor);
        bytes = buffer_slice(&plain);
    }
    for (size_t at = 0; at < bytes.size; at += 16 + u64_get(bytes.data + at))
        buffer_add(letters, (char *)memmem(bytes.data + at, bytes.size - at, "\n\2#", 3) + 3, 1);
    buffer_add_byte(letters, '|');
    buffer_free(&file);
    buffer_free(&plain);
}

static void assert_files(const char *pattern, const char *expected)
{
    glob_t found;
    struct buffer letters = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        add_letters_of_file(&letters, found.gl_pathv[i]);
    globfree(&found);
    ck_assert_str_eq(buffer_text(&letters), expected);
    buffer_free(&letters);
}

START_TEST(a_replay_repeats_nothing_that_was_committed)
{
    prepare((const char *[]){"none", "gzip", "zstd"}[_i]);
    struct output *output = start();
    add(output, "abcde", 0);
    ck_assert(output_commit(output, &error));
    add(output, "f", 0);
    ck_assert(output_commit(output, &error));
    add(output, "ghi", 0);
    output_close(output);
    assert_files("out/s/*/*", "abcd|");

    output = start();
    assert_files("out/s/*/*", "abcd|ef|");
    add(output, "abcdefghi", 0);
    output_seal(output, true);
    ck_assert(output_commit(output, &error));
    output_close(output);
    assert_files("out/s/*/*", "abcd|ef|ghi|");
    assert_files("out/_tmp/w/*", "");
}
END_TEST

START_TEST(a_file_holds_one_day)
{
    prepare("none");
    struct output *output = start();
    add(output, "a", DAY_MS - 1);
    add(output, "b", DAY_MS);
    output_seal(output, true);
    ck_assert(output_commit(output, &error));
    output_close(output);
    assert_files("out/s/dt=1970-01-01/s-n1-0-*.tfrecord", "a|");
    assert_files("out/s/dt=1970-01-02/s-n1-0-*.tfrecord", "b|");
}
END_TEST

START_TEST(a_committed_draft_that_is_gone_is_damage)
{
    prepare("none");
    struct output *output = start();
    add(output, "a", 0);
    ck_assert(output_commit(output, &error));
    output_close(output);
    ck_assert_int_eq(remove(FIRST_DRAFT), 0);
    ck_assert_ptr_null(output_open(&place, 0, (struct moment){1, 1}, metrics, &error));
    ck_assert_int_eq(error.kind, ERROR_DAMAGE);
}
END_TEST

START_TEST(a_draft_that_was_removed_before_its_commit_is_made_again)
{
    prepare("none");
    struct output *output = start();
    add(output, "abcd", 0);
    ck_assert_int_eq(remove(FIRST_DRAFT), 0);
    ck_assert(!output_commit(output, &error));
    output_close(output);

    output = start();
    add(output, "abcd", 0);
    ck_assert(output_commit(output, &error));
    output_close(output);
    assert_files("out/s/*/*", "abcd|");
}
END_TEST

START_TEST(records_that_could_not_be_published_follow_a_new_output_dir)
{
    prepare("none");
    struct output *output = start();
    ck_assert(file_replace("out/s", slice_of_text("in the way"), &error));
    add(output, "abcd", 0);
    ck_assert(!output_commit(output, &error));
    output_close(output);

    ck_assert_int_eq(rename("out", "old"), 0);
    output = start();
    add(output, "abcd", 0);
    ck_assert(output_commit(output, &error));
    output_close(output);
    assert_files("out/s/*/*", "abcd|");
}
END_TEST

static void release(void)
{
    stream_free(stream);
    metrics_free(metrics);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_loop_test(tests, a_replay_repeats_nothing_that_was_committed, 0, 3);
    tcase_add_test(tests, a_draft_that_was_removed_before_its_commit_is_made_again);
    tcase_add_test(tests, records_that_could_not_be_published_follow_a_new_output_dir);
    tcase_add_test(tests, a_file_holds_one_day);
    tcase_add_test(tests, a_committed_draft_that_is_gone_is_damage);
}
