#include "support/unit.h"
#include "util/spool.h"

START_TEST(a_file_holds_all_that_was_added_across_flushes_and_resumes)
{
    struct error error;
    struct file file;
    struct spool spool = {0};
    struct staging staging = {0};
    struct buffer expected = {0};
    uint64_t seed = 11;
    ck_assert(file_open(&file, "f", DISK_CREATE, &error));
    for (int round = 0; round < 40; round++) {
        size_t start = expected.size;
        size_t size = unit_random(&seed, round % 8 ? 3 * SPOOL_PAGE : 3 * MIB);
        for (size_t i = 0; i < size; i += sizeof seed)
            buffer_add(&expected, &(uint64_t){unit_random(&seed, 0)}, MIN(sizeof seed, size - i));
        ck_assert(
            spool_add(&spool, &file, &staging, slice_of(expected.data + start, size), &error));
        if (round % 3 == 0)
            ck_assert(spool_flush(&spool, &file, &error));
        if (round % 6 == 0) {
            spool = (struct spool){0};
            ck_assert(spool_resume(&spool, &file, expected.size, &error));
        }
    }
    struct buffer found = {0};
    ck_assert(spool_flush(&spool, &file, &error) && file_load("f", &found, &error));
    ck_assert(slice_equal(buffer_slice(&found), buffer_slice(&expected)));
    buffer_free(&found);
    buffer_free(&expected);
    staging_release(&staging);
    file_close(&file);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_file_holds_all_that_was_added_across_flushes_and_resumes);
}
