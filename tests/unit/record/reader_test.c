#include "record/file_reader.h"

#include <stdio.h>

#include "record/framing.h"
#include "util/pack.h"
#include "util/wire.h"

/* Three small records, and where each one starts. */
static const size_t small_sizes[] = {5, 0, 60};
static const size_t small_offsets[] = {0, 21, 37, 113};

/* Each message is a series of bytes that its size seeds. */
static void add_message(struct buffer *to, size_t size)
{
    uint64_t seed = size;
    for (size_t i = 0; i < size; i++)
        buffer_add_byte(to, (uint8_t)unit_random(&seed, 256));
}

static struct buffer make_file(enum compression_format compression_format, const size_t *sizes,
                               size_t count)
{
    struct buffer plain = {0}, file = {0};
    for (size_t i = 0; i < count; i++) {
        size_t start = framing_begin(&plain);
        add_message(&plain, sizes[i]);
        framing_end(&plain, start);
    }
    pack(compression_format, buffer_slice(&plain), &file);
    buffer_free(&plain);
    return file;
}

struct outcome {
    size_t records;
    enum read_result last;
    struct error error;
};

/* Reads as far as it goes, and checks each record against `sizes`. */
static struct outcome read_back(struct slice content, const size_t *sizes)
{
    FILE *file = fopen("f", "w");
    ck_assert(file && fwrite(content.data, 1, content.size, file) == content.size && !fclose(file));
    struct outcome outcome = {0};
    struct reader *reader = reader_open("f", &outcome.error);
    struct buffer expected = {0};
    struct record record;
    uint64_t offset = 0;
    while ((outcome.last = reader_next(reader, &record, &outcome.error)) == READ_RECORD) {
        expected.size = 0;
        add_message(&expected, sizes[outcome.records++]);
        ck_assert(slice_equal(record.message, buffer_slice(&expected)));
        ck_assert(record.number == outcome.records && record.offset == offset);
        offset += expected.size + 16;
    }
    buffer_free(&expected);
    reader_close(reader);
    return outcome;
}

static void assert_failed(const struct outcome *outcome, const char *cause)
{
    char place[64];
    snprintf(place, sizeof place, "f: record %zu at offset %zu", outcome->records + 1,
             small_offsets[outcome->records]);
    const char *message = outcome->error.message;
    ck_assert_int_eq(outcome->last, READ_FAILED);
    ck_assert_msg(strstr(message, place) == message && strstr(message, cause), "%s", message);
}

static size_t whole_records_in(size_t size)
{
    return (size >= small_offsets[1]) + (size >= small_offsets[2]) + (size >= small_offsets[3]);
}

START_TEST(records_of_any_size_are_read_in_every_packing)
{
    static const size_t sizes[] = {0, 1, 262100, 3, 900000, 70000, 262144, 9};
    for (size_t count = 0; count <= COUNT_OF(sizes); count += 4) {
        struct buffer file = make_file(_i, sizes, count);
        struct outcome outcome = read_back(buffer_slice(&file), sizes);
        ck_assert_msg(outcome.last == READ_END, "%s", outcome.error.message);
        ck_assert_uint_eq(outcome.records, count);
        buffer_free(&file);
    }
}
END_TEST

START_TEST(a_plain_file_may_begin_like_gzip_or_zlib)
{
    static const size_t sizes[] = {0x8b1f, 0x088b1f, 0x9c78, 0x0178};
    struct buffer file = make_file(COMPRESSED_NONE, &sizes[_i], 1);
    ck_assert_int_ne(decompressor_detect_format(buffer_slice(&file)), COMPRESSED_NONE);
    struct outcome outcome = read_back(buffer_slice(&file), &sizes[_i]);
    ck_assert(outcome.last == READ_END && outcome.records == 1);
    buffer_free(&file);
}
END_TEST

START_TEST(a_file_cut_at_any_offset_gives_its_whole_records_and_then_says_so)
{
    struct buffer file = make_file(_i, small_sizes, 3);
    for (size_t size = 1; size < file.size; size++) {
        struct outcome outcome = read_back(slice_of(file.data, size), small_sizes);
        if (_i == COMPRESSED_NONE)
            ck_assert_uint_eq(outcome.records, whole_records_in(size));
        if (_i == COMPRESSED_NONE && size == small_offsets[outcome.records])
            ck_assert_int_eq(outcome.last, READ_END);
        else
            assert_failed(&outcome, "cut short");
    }
    buffer_free(&file);
}
END_TEST

START_TEST(a_changed_byte_is_blamed_on_its_record)
{
    struct buffer file = make_file(COMPRESSED_NONE, small_sizes, 3);
    for (size_t at = 0; at < file.size; at++) {
        file.data[at] ^= 0x40;
        struct outcome outcome = read_back(buffer_slice(&file), small_sizes);
        ck_assert_uint_eq(outcome.records, whole_records_in(at));
        bool in_head = at - small_offsets[outcome.records] < FRAMING_HEADER_SIZE;
        assert_failed(&outcome, in_head ? "length is wrong" : "data is wrong");
        file.data[at] ^= 0x40;
    }
    buffer_free(&file);
}
END_TEST

START_TEST(records_before_trailing_bytes_are_still_given)
{
    struct buffer file = make_file(_i, small_sizes, 3);
    buffer_add_text(&file, "something else");
    struct outcome outcome = read_back(buffer_slice(&file), small_sizes);
    ck_assert_uint_eq(outcome.records, 3);
    assert_failed(&outcome, "other bytes follow");
    buffer_free(&file);
}
END_TEST

START_TEST(an_absurd_length_is_an_error_and_not_an_allocation)
{
    static const uint64_t lengths[] = {INT32_MAX, (uint64_t)1 << 50, UINT64_MAX};
    uint8_t header[FRAMING_HEADER_SIZE];
    uint8_t *end = u64_put(header, lengths[_i]);
    u32_put(end, framing_checksum(slice_between(header, end)));
    struct outcome outcome = read_back(slice_of(header, sizeof header), small_sizes);
    assert_failed(&outcome, _i == 0 ? "cut short" : "beyond protobuf's limit");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    int end = COMPRESSED_ZSTD + 1;
    tcase_add_loop_test(tests, records_of_any_size_are_read_in_every_packing, COMPRESSED_NONE, end);
    tcase_add_loop_test(tests, a_plain_file_may_begin_like_gzip_or_zlib, 0, 4);
    tcase_add_loop_test(tests, a_file_cut_at_any_offset_gives_its_whole_records_and_then_says_so,
                        COMPRESSED_NONE, end);
    tcase_add_test(tests, a_changed_byte_is_blamed_on_its_record);
    tcase_add_loop_test(tests, records_before_trailing_bytes_are_still_given, COMPRESSED_GZIP, end);
    tcase_add_loop_test(tests, an_absurd_length_is_an_error_and_not_an_allocation, 0, 3);
}
