/* The decimal mark of the sample's CSV files. Pure. */
#pragma once

#include "tools/infer/sample.h"

struct decimal {
    enum csv_decimal mark; /* point or comma */
    bool needs_setting;    /* import might not find it alone */
    bool is_doubtful;      /* the other mark would read as many columns */
};

struct decimal decimal_guess(const struct sample *sample);

/* Reads a trimmed cell as import will. `plain` lasts until `scratch` changes. */
bool decimal_read(enum csv_decimal mark, struct slice cell, struct buffer *scratch,
                  struct slice *plain);
