/* Likeness: whether two sheets of one stream hold the same values, and where they part. Pure.
 *
 * The key is left out. Floats are compared exactly, but all NaNs are one value, as are 0 and -0. */
#pragma once

#include "tools/migrate/sheet.h"

/* Gives such equal floats the same bits. The other two functions need this done. */
void likeness_prepare(struct sheet *sheet);

uint64_t likeness_hash(const struct sheet *sheet);
/* Adds the first difference, as in `price, step 3: 1.5 against 2.5`. False if there is none. */
bool likeness_describe(struct buffer *to, const struct sheet *left, const struct sheet *right);
