#include <stdio.h>
#include <unistd.h>

#include "support/unit.h"
#include "util/checksum.h"
#include "util/wire.h"
#include "wal/frame.h"
#include "wal/reader.h"

static const struct wal_dir place = {"log", .id = 77, .segment_bytes = 200};

static struct wal_writer *open_writer(uint64_t start)
{
    struct error error;
    ck_assert(folder_make(place.folder, &error));
    struct wal_writer *writer = wal_writer_open(&place, start, 0, &error);
    ck_assert_msg(writer && wal_writer_repair(writer, &error), "%s", error.message);
    return writer;
}

/* Appends frames that each hold one letter, padded, and an empty entry. Returns the end. */
static uint64_t append_to(struct wal_writer *writer, const char *letters)
{
    struct error error;
    for (; *letters; letters++) {
        char entry[30];
        memset(entry, *letters, sizeof entry);
        struct slice entries[] = {slice_of(entry, sizeof entry), slice_of_text("")};
        ck_assert_int_eq(wal_writer_append(writer, 1, entries, 2, &error), APPEND_STORED);
    }
    return wal_writer_end(writer);
}

/* The same with a writer of its own. */
static uint64_t append_letters(uint64_t start, const char *letters)
{
    struct wal_writer *writer = open_writer(start);
    uint64_t end = append_to(writer, letters);
    wal_writer_close(writer);
    return end;
}

#define FRAME_SIZE ((uint64_t)FRAME_HEAD_SIZE + 8 + 30)

static void assert_letters(uint64_t start, const char *expected)
{
    struct error error;
    struct buffer letters = {0};
    uint64_t end = append_letters(start, "");
    struct wal_reader reader = {.dir = place, .position = start};
    while (reader.position < end) {
        ck_assert_msg(wal_reader_next_frame(&reader, end, &error), "%s", error.message);
        for (struct slice entry; wal_reader_next_entry(&reader, &entry);)
            buffer_add(&letters, entry.data, entry.size > 0);
    }
    wal_reader_close(&reader);
    ck_assert_str_eq(buffer_text(&letters), expected);
    buffer_free(&letters);
}

static struct buffer load_segment(uint64_t start)
{
    struct error error;
    struct buffer content = {0};
    ck_assert(file_load(segment_path(&place, start).text, &content, &error));
    return content;
}

static void save_segment(uint64_t start, struct slice content)
{
    FILE *file = fopen(segment_path(&place, start).text, "w");
    ck_assert_uint_eq(fwrite(content.data, 1, content.size, file), content.size);
    fclose(file);
}

START_TEST(entries_come_back_in_order_across_segments_and_restarts)
{
    append_letters(0, "abcde");
    append_letters(0, "fghijk");
    assert_letters(0, "abcdefghijk");
    assert_letters(6 * FRAME_SIZE, "ghijk");
}
END_TEST

START_TEST(a_last_frame_cut_at_any_offset_is_trimmed)
{
    append_letters(0, "abc");
    struct buffer whole = load_segment(0);
    for (size_t size = 2 * FRAME_SIZE; size < whole.size; size++) {
        save_segment(0, slice_of(whole.data, size));
        append_letters(0, "z");
        assert_letters(0, "abz");
    }
    buffer_free(&whole);
}
END_TEST

START_TEST(a_flipped_byte_before_the_last_frame_is_named_and_left_alone)
{
    append_letters(0, _i ? "abcdef" : "abcd");
    struct buffer content = load_segment(0);
    for (size_t at = 0; at < (_i ? 4 : 3) * FRAME_SIZE; at++) {
        content.data[at] ^= 0x10;
        save_segment(0, buffer_slice(&content));
        struct error error;
        ck_assert_ptr_null(wal_writer_open(&place, 0, 0, &error));
        ck_assert_int_eq(error.kind, ERROR_DAMAGE);
        struct path expected = path_format("log/0000000000000000.log is damaged at offset %zu:",
                                           (size_t)(at / FRAME_SIZE * FRAME_SIZE));
        ck_assert_msg(strstr(error.message, expected.text), "%s", error.message);
        struct buffer after = load_segment(0);
        ck_assert(slice_equal(buffer_slice(&after), buffer_slice(&content)));
        buffer_free(&after);
        content.data[at] ^= 0x10;
    }
    buffer_free(&content);
}
END_TEST

START_TEST(a_missing_segment_is_damage)
{
    uint64_t end = append_letters(0, "abcdefghij");
    unlink(segment_path(&place, (uint64_t)_i * 4 * FRAME_SIZE).text);
    struct error error;
    ck_assert_ptr_null(wal_writer_open(&place, 0, end, &error));
    ck_assert_int_eq(error.kind, ERROR_DAMAGE);
}
END_TEST

START_TEST(old_frames_in_a_recycled_segment_are_not_part_of_the_log)
{
    struct error error;
    struct wal_writer *writer = open_writer(0);
    uint64_t start = append_to(writer, "abcdefgh");
    ck_assert(wal_release(&place, start, true, &error));
    append_to(writer, "x");
    wal_writer_close(writer);
    struct buffer recycled = load_segment(start);
    ck_assert_uint_eq(recycled.size, 4 * FRAME_SIZE);
    buffer_free(&recycled);
    assert_letters(start, "x");
}
END_TEST

/* The writer runs ahead of the release, with spares at hand, and in the second case is restarted.
 */
START_TEST(nothing_from_before_a_fresh_start_outlasts_the_next_release)
{
    struct error error;
    struct wal_writer *writer = open_writer(0);
    uint64_t start = append_to(writer, "ssssssssssssss");
    ck_assert(wal_release(&place, start, true, &error));
    ck_assert(wal_writer_start_afresh(writer, &error));
    append_to(writer, "a");
    if (_i) {
        wal_writer_close(writer);
        writer = open_writer(start);
    }
    append_to(writer, "bcde");
    wal_writer_close(writer);
    ck_assert(wal_release(&place, start, false, &error));

    struct names names;
    struct buffer all = {0};
    ck_assert(folder_list(place.folder, &names, &error));
    for (size_t i = 0; i < names.count; i++)
        ck_assert(file_load(path_format("log/%s", names.items[i]).text, &all, &error));
    ck_assert_uint_eq(all.size, 5 * FRAME_SIZE);
    ck_assert_ptr_null(memmem(all.data, all.size, "ssss", 4));
    assert_letters(start, "abcde");
    names_free(&names);
    buffer_free(&all);
}
END_TEST

START_TEST(a_newer_frame_is_refused)
{
    append_letters(0, "a");
    struct buffer content = load_segment(0);
    content.data[3] = FRAME_VERSION + 1;
    uint32_t salt = checksum_add(0, slice_of(&place.id, sizeof place.id));
    u32_put(content.data + 24, checksum_add(salt, slice_of(content.data, 24)));
    save_segment(0, buffer_slice(&content));
    buffer_free(&content);
    struct error error;
    ck_assert_ptr_null(wal_writer_open(&place, 0, 0, &error));
    ck_assert_int_eq(error.kind, ERROR_VERSION);
}
END_TEST

START_TEST(a_frame_that_claims_more_than_its_file_holds_takes_no_memory)
{
    append_letters(0, "a");
    struct buffer content = load_segment(0);
    u32_put(content.data + 16, UINT32_MAX);
    uint32_t salt = checksum_add(0, slice_of(&place.id, sizeof place.id));
    u32_put(content.data + 24, checksum_add(salt, slice_of(content.data, 24)));
    save_segment(0, buffer_slice(&content));
    buffer_free(&content);
    struct error error;
    bool found;
    struct wal_reader reader = {.dir = place, .position = 0};
    ck_assert(wal_reader_try_frame(&reader, UINT64_MAX, &found, &error) && !found);
    ck_assert_uint_lt(reader.window.capacity, MIB);
    wal_reader_close(&reader);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, entries_come_back_in_order_across_segments_and_restarts);
    tcase_add_test(tests, a_last_frame_cut_at_any_offset_is_trimmed);
    tcase_add_loop_test(tests, a_flipped_byte_before_the_last_frame_is_named_and_left_alone, 0, 2);
    tcase_add_loop_test(tests, a_missing_segment_is_damage, 0, 3);
    tcase_add_test(tests, old_frames_in_a_recycled_segment_are_not_part_of_the_log);
    tcase_add_loop_test(tests, nothing_from_before_a_fresh_start_outlasts_the_next_release, 0, 2);
    tcase_add_test(tests, a_newer_frame_is_refused);
    tcase_add_test(tests, a_frame_that_claims_more_than_its_file_holds_takes_no_memory);
}
