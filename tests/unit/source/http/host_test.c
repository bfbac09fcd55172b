#include "source/http/host.h"

#include "support/unit.h"
#include "util/macros.h"

#define OWN_NAME "node-7.example.org"

static const char *const local[] = {
    "127.0.0.1",  "10.1.2.3:8472", "[::1]",       "[::ffff:127.0.0.1]:80", "localhost",
    "LocalHost:", "localhost.:1",  "node-7:8472", "NODE-7.example.org",
};

static const char *const foreign[] = {
    "",
    ".",
    ":8472",
    "[",
    "[]",
    "[localhost]",
    "[::1].example.com",
    "127.0.0.1.example.com",
    "localhost.example.com",
    "localhost:80.example.com",
    "node-7.example.com",
    "node-77",
    "a.node-7.example.org",
};

START_TEST(addresses_and_own_names_are_local)
{
    ck_assert(host_is_local(slice_of_text(local[_i]), OWN_NAME));
}

START_TEST(a_name_that_only_looks_like_one_is_not)
{
    ck_assert(!host_is_local(slice_of_text(foreign[_i]), OWN_NAME));
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, addresses_and_own_names_are_local, 0, COUNT_OF(local));
    tcase_add_loop_test(tests, a_name_that_only_looks_like_one_is_not, 0, COUNT_OF(foreign));
}
