/* Reads one member of a small JSON object, such as a marker or a line of a manifest.
 *
 * Each call scans the whole text, which may have white space around it. Text that is not one object
 * has no members. Pure. */
#pragma once

#include "util/slice.h"

/* The value as it is written. Empty if it is absent or null. */
struct slice json_member(struct slice object, const char *name);
/* False unless it is a whole number; a count is also not negative. */
bool json_member_integer(struct slice object, const char *name, int64_t *integer);
bool json_member_count(struct slice object, const char *name, uint64_t *count);
