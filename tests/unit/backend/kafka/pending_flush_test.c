#include "backend/kafka/pending_flush.h"

#include "support/unit.h"

#define END 100

static struct pending_flush *flush_of_two(uint64_t end_offset)
{
    return pending_flush_new(NULL, (uint64_t[]){end_offset, end_offset}, 2, 0);
}

START_TEST(it_waits_as_long_as_offsets_grow_or_files_are_published)
{
    struct pending_flush *flush = flush_of_two(END);
    struct flush_progress progress = {0};
    uint64_t now_us = 0;
    for (unsigned i = 0; i < END; i++) {
        now_us += FLUSH_TIMEOUT_US - 1;
        ck_assert_uint_lt(now_us, flush->until_us);
        ++*(i % 2 ? &progress.offset : &progress.busy_s);
        ck_assert(!pending_flush_note(flush, 0, progress, now_us));
    }
    ck_assert(pending_flush_note(flush, 0, (struct flush_progress){END, 0}, now_us));
    free(flush);
}
END_TEST

START_TEST(a_partition_that_has_passed_or_only_replays_does_not_keep_it_waiting)
{
    struct pending_flush *flush = flush_of_two(END);
    pending_flush_note(flush, 0, (struct flush_progress){END, 0}, 0);
    pending_flush_note(flush, 1, (struct flush_progress){END - 1, 0}, 0);
    for (uint64_t i = 1; i < 50; i++) {
        ck_assert(pending_flush_note(flush, 0, (struct flush_progress){END + i, i}, i));
        ck_assert(!pending_flush_note(flush, 1, (struct flush_progress){END - 1 - i % 5, 0}, i));
    }
    ck_assert_uint_eq(flush->until_us, FLUSH_TIMEOUT_US);
    free(flush);
}
END_TEST

START_TEST(an_end_that_is_not_known_is_not_awaited_for_ever)
{
    struct pending_flush *flush = flush_of_two(UNKNOWN_OFFSET);
    ck_assert(!pending_flush_note(flush, 0, (struct flush_progress){END, 1}, 1));
    ck_assert_uint_eq(flush->until_us, FLUSH_TIMEOUT_US);
    free(flush);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, it_waits_as_long_as_offsets_grow_or_files_are_published);
    tcase_add_test(tests, a_partition_that_has_passed_or_only_replays_does_not_keep_it_waiting);
    tcase_add_test(tests, an_end_that_is_not_known_is_not_awaited_for_ever);
}
