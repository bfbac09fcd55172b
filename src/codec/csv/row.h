/* A row of CSV, and what can come of asking for one (rows.h). */
#pragma once

#include "util/macros.h"
#include "util/slice.h"

#define CSV_SAMPLE_BYTES (256 * KIB)
#define CSV_ROW_MAX_BYTES (16 * MIB)

struct csv_row {
    /* Valid UTF-8, without quotes or the spaces outside them; BUFFER_PADDING readable bytes follow
     * each. A row has as many as the header, in which a column without a name has an empty one. */
    const struct slice *cells;
    size_t count;
    uint64_t line; /* where it starts, from 1 */
    struct slice raw;
};

enum csv_outcome {
    CSV_ROW,
    CSV_BAD_ROW,    /* the error says why; the row has only `line` and `raw`, and more may follow */
    CSV_DRAINED,    /* feed the next piece; after the last, this is the end */
    CSV_UNREADABLE, /* rows cannot be told apart from `line` on; the error says why */
};
