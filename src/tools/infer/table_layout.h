/* Guesses what import cannot tell by itself about a table: an unusual delimiter, and that there is
 * no header. It looks at the first rows, and takes a number or a time for a sign of data. Pure. */
#pragma once

#include "schema/csv_rules.h"
#include "util/slice.h"

/* `start` is the file's first bytes, in any encoding that import detects. For an ordinary table the
 * rules are all automatic. Columns without a header are named column_1 and so on. */
struct csv_rules table_layout_guess(struct slice start, bool is_whole);
