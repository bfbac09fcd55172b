/* What every unit test program shares: its main(), a scratch folder and seeded numbers. */
#pragma once

#include <check.h>
#include <stdint.h>

#include "util/files.h"

/* Each test file defines this, and adds its tests. */
void unit_add_tests(TCase *tests);

/* Tests run in an empty working directory of their own, which is removed afterwards. */

/* The next number of the repeatable series that `*state` seeds, below `bound` unless that is 0. */
uint64_t unit_random(uint64_t *state, uint64_t bound);

/* Makes a file with this content. */
bool file_replace(const char *path, struct slice content, struct error *error);
