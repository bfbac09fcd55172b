#include "source/http/unpack.h"

#include <zstd.h>

#include "support/unit.h"
#include "util/alloc.h"
#include "util/budget_buffer.h"

#define PLAIN_BYTES MIB

/* Unpacks PLAIN_BYTES of zeros less `cut` packed bytes, and checks that the claim is all repaid. */
static enum unpack_status unpack_zeros(size_t cut, size_t max_bytes,
                                       struct reservation *reservation)
{
    uint8_t *plain = alloc_zeroed(PLAIN_BYTES, 1);
    uint8_t packed[KIB];
    size_t size = ZSTD_compress(packed, sizeof packed, plain, PLAIN_BYTES, 1);
    ck_assert(!ZSTD_isError(size));

    struct buffer body = {0};
    struct error error;
    enum unpack_status status = unpack(COMPRESSED_ZSTD, slice_of(packed, size - cut), max_bytes,
                                       reservation, &body, &error);
    if (status == UNPACK_DONE)
        ck_assert(slice_equal(buffer_slice(&body), slice_of(plain, PLAIN_BYTES)));
    ck_assert_uint_eq(reservation->held, body.size);
    budget_buffer_free(reservation, &body);
    ck_assert_uint_eq(reservation->held, 0);
    free(plain);
    return status;
}

START_TEST(a_body_may_reach_the_limit_but_not_pass_it)
{
    struct budget budget = {.limit = GIB};
    struct reservation reservation = {.budget = &budget};
    ck_assert_int_eq(unpack_zeros(0, PLAIN_BYTES, &reservation), UNPACK_DONE);
    ck_assert_int_eq(unpack_zeros(0, PLAIN_BYTES - 1, &reservation), UNPACK_TOO_LARGE);
}

START_TEST(a_cut_body_is_unreadable)
{
    struct budget budget = {.limit = GIB};
    struct reservation reservation = {.budget = &budget};
    ck_assert_int_eq(unpack_zeros(1, GIB, &reservation), UNPACK_UNREADABLE);
}

START_TEST(a_refusal_says_whether_waiting_would_help)
{
    struct budget busy = {.limit = GIB, .used = GIB - PLAIN_BYTES};
    struct reservation reservation = {.budget = &busy};
    ck_assert_int_eq(unpack_zeros(0, GIB, &reservation), UNPACK_NO_MEMORY);
    ck_assert(!reservation.never_fits);

    struct budget small = {.limit = PLAIN_BYTES};
    reservation = (struct reservation){.budget = &small};
    ck_assert_int_eq(unpack_zeros(0, GIB, &reservation), UNPACK_NO_MEMORY);
    ck_assert(reservation.never_fits);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_body_may_reach_the_limit_but_not_pass_it);
    tcase_add_test(tests, a_cut_body_is_unreadable);
    tcase_add_test(tests, a_refusal_says_whether_waiting_would_help);
}
