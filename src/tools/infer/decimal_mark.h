/* Guesses whether the sample's CSV files write decimals with a point or a comma: the mark under
 * which more columns are numbers wins. Pure. */
#pragma once

#include "tools/infer/sample.h"

struct decimal_mark {
    enum csv_decimal mark; /* point or comma */
    bool needs_setting;    /* import might not detect it without `csv.decimal` */
    bool is_doubtful;      /* the other mark would read as many columns */
};

struct decimal_mark decimal_mark_guess(const struct sample *sample);

/* Reads a trimmed cell as import will. `plain` lasts until `scratch` changes. */
bool decimal_mark_read(enum csv_decimal mark, struct slice cell, struct buffer *scratch,
                       struct slice *plain);
