#include "backend/local/committer.h"

#include "entry/entry.h"
#include "support/unit.h"
#include "wal/reader.h"

static const struct wal_dir place = {"log", .id = 77, .segment_bytes = MIB};

/* A flush, an erase and another flush, in one group. */
struct bench {
    struct committer committer;
    struct submission group[3];
};

static void bench_init(struct bench *bench)
{
    struct error error;
    ck_assert(folder_make(place.folder, &error));
    *bench = (struct bench){.committer.writer = wal_writer_open(&place, 0, 0, &error)};
    entry_add_flush(&bench->group[0].entry, true);
    entry_begin_erase(&bench->group[1].entry, "s");
    entry_add_flush(&bench->group[2].entry, true);
    bench->group[0].next = &bench->group[1];
    bench->group[1].next = &bench->group[2];
}

static void bench_release(struct bench *bench)
{
    committer_release(&bench->committer);
    for (size_t i = 0; i < COUNT_OF(bench->group); i++)
        buffer_free(&bench->group[i].entry);
}

START_TEST(an_erase_begins_a_segment_and_the_group_keeps_its_order)
{
    struct error error;
    struct bench bench;
    bench_init(&bench);
    ck_assert(committer_commit(&bench.committer, bench.group, (struct moment){0}, &error));
    uint64_t end = bench.committer.end;
    ck_assert(wal_release(&place, end, false, &error));
    struct names names;
    ck_assert(folder_list(place.folder, &names, &error));
    ck_assert_uint_eq(names.count, 1);
    ck_assert_uint_eq(strtoull(names.items[0], NULL, 16), bench.group[0].position);
    names_free(&names);

    struct wal_reader reader = {.dir = place, .position = bench.group[0].position};
    struct buffer types = {0};
    ck_assert(wal_reader_next_frame(&reader, end, &error));
    for (struct slice entry; wal_reader_next_entry(&reader, &entry);)
        buffer_format(&types, "%d", entry.data[0]);
    ck_assert_str_eq(buffer_text(&types), "194");
    ck_assert_uint_eq(reader.position, end);
    buffer_free(&types);
    wal_reader_close(&reader);
    bench_release(&bench);
}
END_TEST

START_TEST(what_was_stored_ahead_of_an_erase_that_fails_is_not_called_refused)
{
    struct error error;
    struct bench bench;
    bench_init(&bench);
    bench.group[0].next = NULL;
    ck_assert(committer_commit(&bench.committer, bench.group, (struct moment){0}, &error));
    bench.group[0].next = &bench.group[1];
    /* A folder takes the name that the erase's segment needs. */
    ck_assert(folder_make(segment_path(&place, 2 * bench.committer.end).text, &error));
    ck_assert(!committer_commit(&bench.committer, bench.group, (struct moment){0}, &error));
    ck_assert_int_eq(bench.group[0].outcome, OUTCOME_STORED);
    ck_assert_int_eq(bench.group[1].outcome, OUTCOME_REFUSED);
    ck_assert_int_eq(bench.group[2].outcome, OUTCOME_REFUSED);
    bench_release(&bench);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, an_erase_begins_a_segment_and_the_group_keeps_its_order);
    tcase_add_test(tests, what_was_stored_ahead_of_an_erase_that_fails_is_not_called_refused);
}
