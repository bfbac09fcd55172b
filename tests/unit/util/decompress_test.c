#include "util/decompress.h"

#include <isa-l/crc.h>

#include "util/pack.h"

#define TEXT "one step, two steps, three steps, four steps"
#define ASSERT_SAYS(error, part) ck_assert_msg(strstr((error).message, part), "%s", (error).message)

static bool unpack(enum compression_format compression_format, struct slice packed, size_t piece,
                   size_t room, struct buffer *to, struct error *error)
{
    struct decompressor *decompressor = decompressor_new(compression_format, MIB);
    bool ok = true;
    to->size = 0;
    for (size_t at = 0; ok && at < packed.size; at += piece) {
        struct slice input = slice_of(packed.data + at, MIN(piece, packed.size - at));
        size_t made;
        do {
            size_t before = to->size;
            ok = decompressor_run(decompressor, &input, to, room, error);
            made = to->size - before;
        } while (ok && made == room);
        assert(made <= room && (!ok || input.size == 0));
    }
    ok = ok && decompressor_finish(decompressor, error);
    decompressor_free(decompressor);
    return ok;
}

static void assert_unpacks(enum compression_format compression_format, struct slice packed,
                           size_t piece, size_t room, struct slice expected)
{
    struct buffer plain = {0};
    struct error error = {0};
    bool ok = unpack(compression_format, packed, piece, room, &plain, &error);
    ck_assert_msg(ok, "pieces of %zu, room %zu: %s", piece, room, error.message);
    ck_assert(slice_equal(buffer_slice(&plain), expected));
    buffer_free(&plain);
}

/* In pieces from one byte to the whole. */
static void assert_refused(enum compression_format compression_format, struct slice packed,
                           const char *cause)
{
    struct buffer plain = {0};
    for (size_t piece = 1; piece < KIB; piece *= 3) {
        struct error error;
        ck_assert(!unpack(compression_format, packed, piece, KIB, &plain, &error));
        ASSERT_SAYS(error, cause);
    }
    buffer_free(&plain);
}

START_TEST(any_division_of_input_and_output_gives_the_same_bytes)
{
    uint64_t seed = 1;
    for (int round = 0; round < 20; round++) {
        struct buffer plain = {0}, packed = {0};
        for (size_t members = _i == COMPRESSED_ZLIB ? 1 : 1 + round % 3; members > 0; members--) {
            size_t start = plain.size, size = unit_random(&seed, round % 10 ? 300 : 150000);
            uint64_t variety = unit_random(&seed, 2) ? 3 : 256;
            uint8_t *bytes = buffer_reserve(&plain, size);
            while (plain.size < start + size)
                plain.data[plain.size++] = (uint8_t)unit_random(&seed, variety);
            pack(_i, slice_of(bytes, size), &packed);
        }
        ck_assert_int_eq(decompressor_detect_format(buffer_slice(&packed)), _i);
        static const size_t sizes[] = {1, 7, 100, MIB};
        for (size_t i = 0; i < 16; i++)
            assert_unpacks(_i, buffer_slice(&packed), sizes[i / 4], sizes[i % 4],
                           buffer_slice(&plain));
        buffer_free(&plain);
        buffer_free(&packed);
    }
}
END_TEST

static void add_member_with_flags(struct buffer *to, uint8_t flags)
{
    struct buffer member = {0};
    pack(COMPRESSED_GZIP, slice_of_text(TEXT), &member);
    member.data[3] = flags;
    size_t start = to->size;
    buffer_add(to, member.data, 10);
    if (flags & 4)
        buffer_add(to, flags & 1 ? "\3\0a\0c" : "\0\0", flags & 1 ? 5 : 2);
    if (flags & 8)
        buffer_add(to, "name", sizeof "name");
    if (flags & 16)
        buffer_add(to, "", 1);
    if (flags & 2)
        buffer_add(to, &(uint32_t){crc32_gzip_refl(0, to->data + start, to->size - start)}, 2);
    buffer_add(to, member.data + 10, member.size - 10);
    buffer_free(&member);
}

START_TEST(every_gzip_header_field_may_span_calls)
{
    for (uint8_t flags = 0; flags < 32; flags++) {
        struct buffer packed = {0};
        add_member_with_flags(&packed, flags);
        add_member_with_flags(&packed, flags ^ 31);
        for (size_t piece = 1; piece < 40; piece++)
            assert_unpacks(COMPRESSED_GZIP, buffer_slice(&packed), piece, KIB,
                           slice_of_text(TEXT TEXT));
        buffer_free(&packed);
    }
}
END_TEST

START_TEST(a_gzip_header_is_checked)
{
    struct buffer packed = {0};
    add_member_with_flags(&packed, 2);
    packed.data[5] ^= 1;
    assert_refused(COMPRESSED_GZIP, buffer_slice(&packed), "header's checksum");
    packed.data[3] = 0x20;
    assert_refused(COMPRESSED_GZIP, buffer_slice(&packed), "not gzip");
    buffer_free(&packed);
}
END_TEST

START_TEST(data_cut_anywhere_is_refused)
{
    struct buffer packed = {0};
    pack(_i, slice_of_text(TEXT), &packed);
    for (size_t size = 0; size < packed.size; size++)
        assert_refused(_i, slice_of(packed.data, size), "cut short");
    buffer_free(&packed);
}
END_TEST

START_TEST(a_wrong_trailer_is_refused)
{
    struct buffer packed = {0};
    pack(_i, slice_of_text(TEXT), &packed);
    for (size_t back = _i == COMPRESSED_GZIP ? 8 : 4; back > 0; back--) {
        packed.data[packed.size - back] ^= 1;
        assert_refused(_i, buffer_slice(&packed), "checksum is wrong");
        packed.data[packed.size - back] ^= 1;
    }
    buffer_free(&packed);
}
END_TEST

START_TEST(bytes_after_the_data_are_refused)
{
    /* Short texts are stored as they are; long ones are coded, and their decoder reads ahead. */
    static const char text[] = TEXT TEXT TEXT TEXT TEXT TEXT TEXT TEXT TEXT TEXT;
    for (size_t size = 0; size < sizeof text; size += 21) {
        struct buffer packed = {0};
        pack(_i, slice_of(text, size), &packed);
        for (int extra = 1; extra < 7; extra++) {
            buffer_add_byte(&packed, size % 2 ? 'x' : 0);
            assert_refused(_i, buffer_slice(&packed), "other bytes follow");
        }
        buffer_free(&packed);
    }
}
END_TEST

START_TEST(plain_text_is_not_taken_for_compressed_data)
{
    ck_assert_int_eq(decompressor_detect_format(slice_of_text(TEXT)), COMPRESSED_NONE);
    ck_assert_int_eq(decompressor_detect_format(slice_of_text("\x1f")), COMPRESSED_NONE);
    assert_refused(_i, slice_of_text(TEXT), "the data is not");
}
END_TEST

START_TEST(a_zstd_window_beyond_the_limit_is_refused)
{
    /* One raw block, "a", in a frame that asks for a window of 1 MiB; then of 2 MiB. */
    uint8_t frame[] = {0x28, 0xb5, 0x2f, 0xfd, 0, 10 << 3, 0x09, 0, 0, 'a'};
    assert_unpacks(COMPRESSED_ZSTD, slice_of(frame, sizeof frame), 1, 1, slice_of_text("a"));
    frame[5] = 11 << 3;
    assert_refused(COMPRESSED_ZSTD, slice_of(frame, sizeof frame), "window of more than 1024 KiB");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    const TTest *for_each_packing[] = {
        any_division_of_input_and_output_gives_the_same_bytes,
        data_cut_anywhere_is_refused,
        a_wrong_trailer_is_refused,
        bytes_after_the_data_are_refused,
        plain_text_is_not_taken_for_compressed_data,
    };
    for (size_t i = 0; i < COUNT_OF(for_each_packing); i++)
        tcase_add_loop_test(tests, for_each_packing[i], COMPRESSED_GZIP, COMPRESSED_ZSTD + 1);
    tcase_add_test(tests, every_gzip_header_field_may_span_calls);
    tcase_add_test(tests, a_gzip_header_is_checked);
    tcase_add_test(tests, a_zstd_window_beyond_the_limit_is_refused);
}
