/* Rate limits, on a clock that the tests step. */
#include "ingest/rate_limit.h"

#include <stdio.h>

#include "support/unit.h"

#define SECOND_US UINT64_C(1000000)

static struct stream slow = {.name = "slow", .rate = {.per_second = 10, .burst = 50}};
static struct stream other = {.name = "other", .rate = {.per_second = 1, .burst = 1}};

static uint64_t charge(const struct rate_limit *limit, const char *key, size_t steps,
                       uint64_t now_us)
{
    return rate_limit_charge(limit, &(struct event){slice_of_text(key), .step_count = steps},
                             now_us);
}

/* How many single steps pass at this moment. */
static size_t spend(const struct rate_limit *limit, const char *key, uint64_t now_us)
{
    size_t count = 0;
    while (charge(limit, key, 1, now_us) == 0)
        count++;
    return count;
}

/* Each of many new keys sends one event, which must pass. */
static void flood(const struct rate_limit *limit, const char *prefix, size_t steps, uint64_t now_us)
{
    for (int i = 0; i < 10000; i++) {
        char key[32];
        snprintf(key, sizeof key, "%s%d", prefix, i);
        if (charge(limit, key, steps, now_us) > 0)
            ck_abort_msg("%s was refused for the steps of others", key);
    }
}

START_TEST(a_key_gets_its_burst_and_then_its_rate_and_saves_up_no_more_than_a_burst)
{
    struct rate_table *table = rate_table_new(MIB);
    struct rate_limit limit = rate_limit_of(table, &slow, 0, 1);
    ck_assert_uint_eq(spend(&limit, "a", SECOND_US), 50);
    ck_assert_uint_eq(spend(&limit, "b", SECOND_US), 50);
    ck_assert_uint_eq(spend(&limit, "a", SECOND_US + 99999), 0);
    ck_assert_uint_eq(spend(&limit, "a", SECOND_US + 100000), 1);
    ck_assert_uint_eq(spend(&limit, "a", 3 * SECOND_US), 19);
    ck_assert_uint_eq(spend(&limit, "a", 1000 * SECOND_US), 50);
    rate_table_free(table);
}
END_TEST

START_TEST(the_last_of_an_allowance_passes_a_whole_event_which_is_then_waited_off)
{
    struct rate_table *table = rate_table_new(MIB);
    struct rate_limit limit = rate_limit_of(table, &slow, 0, 1);
    ck_assert_uint_eq(charge(&limit, "a", 49, 0), 0);
    ck_assert_uint_eq(charge(&limit, "a", 1000, 0), 0);
    ck_assert_uint_eq(charge(&limit, "a", 0, 0), 100);
    ck_assert_uint_eq(charge(&limit, "a", 1, 100 * SECOND_US - 1), 1);
    ck_assert_uint_eq(spend(&limit, "a", 100 * SECOND_US), 1);
    rate_table_free(table);
}
END_TEST

START_TEST(a_loop_whose_request_began_earlier_sees_the_same_allowance)
{
    struct rate_table *table = rate_table_new(MIB);
    struct rate_limit first = rate_limit_of(table, &slow, 0, 1);
    struct rate_limit second = rate_limit_of(table, &slow, 0, 1);
    ck_assert_uint_eq(charge(&first, "a", 20, 60 * SECOND_US), 0);
    ck_assert_uint_eq(spend(&second, "a", SECOND_US), 30);
    ck_assert_uint_eq(spend(&first, "a", 60 * SECOND_US), 0);
    rate_table_free(table);
}
END_TEST

/* The table has 128 slots. */
START_TEST(a_flood_of_keys_neither_lifts_a_limit_nor_refuses_anyone)
{
    struct rate_table *table = rate_table_new(4 * KIB);
    struct rate_limit limit = rate_limit_of(table, &slow, 0, 2);
    struct rate_limit neighbour = rate_limit_of(table, &other, 1, 2);
    ck_assert_uint_eq(charge(&limit, "bot", 10, 0), 0);
    flood(&limit, "light", 1, 0);
    flood(&neighbour, "elsewhere", 1000, 0);
    ck_assert_uint_eq(spend(&limit, "bot", 0), 40);
    flood(&limit, "heavy", 1000, 0);
    ck_assert_uint_eq(spend(&limit, "bot", 0), 0);
    ck_assert_uint_eq(spend(&limit, "person", 0), 50);
    rate_table_free(table);
}
END_TEST

START_TEST(more_streams_than_the_table_has_sets_share_them_but_no_debts)
{
    struct rate_table *table = rate_table_new(1);
    struct stream twin = {.name = "twin", .rate = slow.rate};
    struct rate_limit first = rate_limit_of(table, &slow, 0, 1000);
    struct rate_limit last = rate_limit_of(table, &twin, 999, 1000);
    ck_assert_uint_eq(spend(&first, "a", 0), 50);
    ck_assert_uint_eq(spend(&last, "a", 0), 50);
    ck_assert_uint_eq(spend(&first, "a", 0), 0);
    rate_table_free(table);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_key_gets_its_burst_and_then_its_rate_and_saves_up_no_more_than_a_burst);
    tcase_add_test(tests, the_last_of_an_allowance_passes_a_whole_event_which_is_then_waited_off);
    tcase_add_test(tests, a_loop_whose_request_began_earlier_sees_the_same_allowance);
    tcase_add_test(tests, a_flood_of_keys_neither_lifts_a_limit_nor_refuses_anyone);
    tcase_add_test(tests, more_streams_than_the_table_has_sets_share_them_but_no_debts);
}
