#include "record/framing.h"

#include "support/unit.h"
#include "util/checksum.h"

START_TEST(the_checksum_is_crc32c_and_can_be_continued)
{
    ck_assert_uint_eq(checksum_add(0, slice_of_text("123456789")), 0xe3069283);
    uint32_t start = checksum_add(0, slice_of_text("1234"));
    ck_assert_uint_eq(checksum_add(start, slice_of_text("56789")), 0xe3069283);
}
END_TEST

START_TEST(records_are_framed_as_tensorflow_frames_them)
{
    /* What tf.io.TFRecordWriter makes of "" and "seqd". */
    static const uint8_t expected[] = {0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x29,
                                       0x03, 0x98, 0x07, 0xd8, 0xea, 0x82, 0xa2, 0x04, 0x00,
                                       0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x42, 0x45, 0x52,
                                       0x04, 0x73, 0x65, 0x71, 0x64, 0x4e, 0x3c, 0x9a, 0x1d};
    struct buffer file = {0};
    framing_end(&file, framing_begin(&file));
    size_t start = framing_begin(&file);
    buffer_add_text(&file, "seqd");
    framing_end(&file, start);
    ck_assert_uint_eq(file.size, sizeof expected);
    ck_assert_mem_eq(file.data, expected, sizeof expected);
    buffer_free(&file);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, the_checksum_is_crc32c_and_can_be_continued);
    tcase_add_test(tests, records_are_framed_as_tensorflow_frames_them);
}
