/* Whether two normalized records of one stream hold the same values, and where they first differ.
 *
 * The key is left out. Floats are compared exactly, but all NaNs are one value, as are 0 and -0. */
#pragma once

#include "tools/migrate/normalized.h"

/* Gives equal floats the same bits. Call it before the other two functions. */
void equality_prepare(struct normalized_record *record);

uint64_t equality_hash(const struct normalized_record *record);
/* Adds the first difference, as in `price, step 3: 1.5 against 2.5`. False if there is none. */
bool equality_describe_difference(struct buffer *to, const struct normalized_record *left,
                                  const struct normalized_record *right);
