/* A source's offsets, through entries and checkpoints. */
#include "partition/checkpoint.h"
#include "session/bench.h"
#include "util/clock.h"

static struct partition_offsets read_up_to(uint64_t next)
{
    return (struct partition_offsets){next, {1, 77}, {next, UINT64_MAX - next}, 1000 + next};
}

/* Writes a bundle with a batch for each step. */
static void add_bundle(struct bench *bench, int64_t first, int64_t count, const char *topic,
                       const struct topic_offsets *offsets, const struct topic_offsets *before)
{
    struct bundle_writer writer = {0};
    struct buffer bundle = {0};
    for (int64_t i = 0; i < count; i++) {
        entry_begin_batch(&bench->entry, bench->stream, (struct origin){0});
        bench_add(bench, "a", 5, first + i, (struct event){0});
        bundle_add_batch(&writer, &bundle, buffer_slice(&bench->entry), (uint64_t)i);
        bench->entry.size = 0;
    }
    bundle_end_batches(&bundle);
    offsets_add(&bundle, "s", topic, offsets, before);
    buffer_add_slice(&bench->entry, buffer_slice(&bundle));
    buffer_free(&bundle);
}

static bool has_offsets(const struct sessions *sessions, const char *topic,
                        const struct topic_offsets *expected)
{
    const struct topic_offsets *found = offset_table_find(sessions_offsets(sessions), "s", topic);
    return found && offsets_equal(found, expected);
}

static struct sessions *new_sessions(struct bench *bench)
{
    return sessions_new((struct sink){bench_take, bench_retire, .context = bench});
}

static void restart(struct bench *bench)
{
    struct error error;
    struct checkpoint checkpoint = {0};
    ck_assert(checkpoint_save("checkpoint", &checkpoint, bench->sessions, &error));
    sessions_free(bench->sessions);
    bench->sessions = new_sessions(bench);
    ck_assert_msg(checkpoint_load("checkpoint", &checkpoint, bench->sessions, &error), "%s",
                  error.message);
}

static uint32_t checkpoint_version(void)
{
    struct error error;
    struct buffer file = {0};
    ck_assert(file_load("checkpoint", &file, &error));
    uint32_t version = u32_get(file.data + 8);
    buffer_free(&file);
    return version;
}

START_TEST(offsets_follow_the_entries_through_any_series_of_checkpoints)
{
    static const char *const topics[] = {"t", "u"};
    struct topic_offsets stored[COUNT_OF(topics)] = {0};
    struct topic_offsets read = {0};
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, GIB);
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        size_t which = unit_random(&seed, COUNT_OF(topics));
        offsets_copy(&read, &stored[which]);
        offsets_resize(&read, 1 + unit_random(&seed, 5));
        read.partitions[unit_random(&seed, read.count)] = read_up_to(unit_random(&seed, 1000));
        add_bundle(&bench, 0, (int64_t)unit_random(&seed, 3), topics[which], &read, &stored[which]);
        bench_apply(&bench);
        offsets_copy(&stored[which], &read);
        if (unit_random(&seed, 10) == 0)
            restart(&bench);
        for (size_t i = 0; i < COUNT_OF(topics); i++)
            ck_assert(stored[i].count == 0 || has_offsets(bench.sessions, topics[i], &stored[i]));
    }
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        offsets_resize(&stored[i], 0);
    offsets_resize(&read, 0);
    bench_release(&bench);
}
END_TEST

START_TEST(neither_time_nor_memory_nor_the_streams_removal_forgets_them)
{
    struct topic_offsets offsets = {(struct partition_offsets[]){read_up_to(3)}, 1};
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, GIB);
    add_bundle(&bench, 1, 3, "t", &offsets, NULL);
    bench_apply(&bench);
    bench_tick(&bench, 1000 * DAY_MS);
    ASSERT_CLOSED(&bench, "a/0:5[1,2,3]idle");
    entry_add_settings(&bench.entry, NULL, 0, 1, 1000);
    bench_apply(&bench);
    restart(&bench);
    ck_assert(has_offsets(bench.sessions, "t", &offsets));
    bench_release(&bench);
}
END_TEST

START_TEST(only_what_has_offsets_needs_version_2)
{
    struct topic_offsets offsets = {(struct partition_offsets[]){read_up_to(3)}, 1};
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, GIB);
    restart(&bench);
    ck_assert_uint_eq(checkpoint_version(), 1);
    add_bundle(&bench, 0, 0, "t", &offsets, NULL);
    ck_assert_uint_eq(entry_version(buffer_slice(&bench.entry)), 2);
    bench_apply(&bench);
    restart(&bench);
    ck_assert_uint_eq(checkpoint_version(), 2);
    bench_release(&bench);
}
END_TEST

START_TEST(a_salvage_finds_them_whichever_byte_of_the_checkpoint_is_damaged)
{
    struct topic_offsets offsets = {(struct partition_offsets[]){read_up_to(3)}, 1};
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, GIB);
    add_bundle(&bench, 1, 3, "t", &offsets, NULL);
    bench_apply(&bench);
    restart(&bench);
    struct error error;
    struct buffer file = {0};
    ck_assert(file_load("checkpoint", &file, &error));
    for (size_t at = 0; at < file.size; at += 7) {
        file.data[at] ^= 1;
        ck_assert(file_replace("damaged", buffer_slice(&file), &error));
        file.data[at] ^= 1;
        struct sessions *sessions = new_sessions(&bench);
        size_t lost_bytes;
        ck_assert(
            checkpoint_salvage("damaged", &(struct checkpoint){0}, sessions, &lost_bytes, &error));
        ck_assert_msg(has_offsets(sessions, "t", &offsets), "byte %zu", at);
        sessions_free(sessions);
    }
    buffer_free(&file);
    bench_release(&bench);
}
END_TEST

START_TEST(a_bundle_that_is_cut_short_moves_no_offset)
{
    struct topic_offsets offsets = {(struct partition_offsets[]){read_up_to(3)}, 1};
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, GIB);
    add_bundle(&bench, 1, 2, "t", &offsets, NULL);
    for (size_t size = 1; size < bench.entry.size; size++) {
        struct error error;
        sessions_apply(bench.sessions, slice_of(bench.entry.data, size), &error);
        const struct topic_offsets *found =
            offset_table_find(sessions_offsets(bench.sessions), "s", "t");
        ck_assert(!found || found->partitions[0].next == 0);
    }
    bench_release(&bench);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, offsets_follow_the_entries_through_any_series_of_checkpoints);
    tcase_add_test(tests, neither_time_nor_memory_nor_the_streams_removal_forgets_them);
    tcase_add_test(tests, only_what_has_offsets_needs_version_2);
    tcase_add_test(tests, a_salvage_finds_them_whichever_byte_of_the_checkpoint_is_damaged);
    tcase_add_test(tests, a_bundle_that_is_cut_short_moves_no_offset);
}
