/* Detects a CSV file's delimiter and the line of its header, from its first rows.
 *
 * Each delimiter is tried. The one whose header has the most known names wins, and then the one
 * under which the most rows are as wide as the header, or as `csv.columns`. Pure. */
#pragma once

#include "schema/csv_rules.h"
#include "util/buffer.h"
#include "util/error.h"

/* Tells which names the header is likely to hold, so that the header need not be guessed. */
struct csv_hint {
    bool (*knows)(const struct csv_hint *hint, struct slice name);
};

struct csv_layout {
    struct csv_delimiter delimiter;
    bool has_terminator;  /* rows end with a semicolon that is no part of their last cell */
    size_t header_offset; /* with `csv.columns`, this and the next are those of the first row */
    uint64_t header_line;
    size_t row_width; /* of all rows under the header; 0 if they differ */
};

/* `is_whole` if the sample is all of the file. After a failure `header_line` is the line to blame.
 */
bool csv_sniff(struct slice sample, bool is_whole, const struct csv_rules *rules,
               const struct csv_hint *hint, struct csv_layout *layout, struct error *error);
