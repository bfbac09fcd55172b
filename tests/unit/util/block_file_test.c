#include "support/unit.h"
#include "util/block_file.h"

static const struct block_format format = {{'t', 'e', 's', 't', '-', 'f', 'm', 't'}, 3};
static struct error error;

static struct buffer save(const struct block_format *as, uint64_t count)
{
    struct block_writer writer;
    block_writer_start(&writer, "f", as, &error);
    for (uint64_t i = 0; i < count; i++)
        buffer_add_varint(block_writer_next(&writer), i);
    ck_assert(block_writer_finish(&writer));
    struct buffer content = {0};
    ck_assert(file_load("f", &content, &error));
    return content;
}

/* Returns how many items could be read, skipping damage. */
static uint64_t load(bool *is_whole)
{
    struct block_reader reader;
    uint64_t count = 0;
    *is_whole = true;
    block_reader_start(&reader, "f", &format, &error);
    do {
        for (; block_reader_next(&reader); count++)
            cursor_varint(&reader.item);
        *is_whole &= !reader.failed;
    } while (block_reader_skip_damage(&reader));
    block_reader_finish(&reader);
    return count;
}

START_TEST(items_come_back_from_a_file_of_many_chunks)
{
    struct buffer content = save(&format, 100000);
    bool is_whole;
    ck_assert_uint_eq(load(&is_whole), 100000);
    ck_assert(is_whole);
    buffer_free(&content);
}
END_TEST

START_TEST(any_flipped_byte_or_cut_is_damage_and_a_flip_costs_one_item_at_most)
{
    struct buffer content = save(&format, 5);
    for (size_t at = 0; at < content.size; at++) {
        bool is_whole;
        ck_assert(file_replace("f", slice_of(content.data, at), &error));
        load(&is_whole);
        ck_assert(!is_whole && error.kind == ERROR_DAMAGE);

        content.data[at] ^= 4;
        ck_assert(file_replace("f", buffer_slice(&content), &error));
        ck_assert_uint_ge(load(&is_whole), 4);
        ck_assert(!is_whole && error.kind == ERROR_DAMAGE);
        content.data[at] ^= 4;
    }
    buffer_free(&content);
}
END_TEST

START_TEST(a_newer_version_is_refused)
{
    struct block_format newer = format;
    newer.version++;
    struct buffer content = save(&newer, 1);
    bool is_whole;
    ck_assert_uint_eq(load(&is_whole), 0);
    ck_assert_int_eq(error.kind, ERROR_VERSION);
    buffer_free(&content);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, items_come_back_from_a_file_of_many_chunks);
    tcase_add_test(tests, any_flipped_byte_or_cut_is_damage_and_a_flip_costs_one_item_at_most);
    tcase_add_test(tests, a_newer_version_is_refused);
}
