/* A stream's `csv` section: what cannot always be told from the data. Zeroed, all is automatic. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define CSV_COLUMNS_MAX 16384
#define CSV_DELIMITER_MAX_BYTES 16

/* What stands between two cells. */
struct csv_delimiter {
    char text[CSV_DELIMITER_MAX_BYTES + 1]; /* no quote or line end; empty for `auto` */
    bool is_whitespace;                     /* any run of spaces and tabs; `text` is one space */
};

enum csv_decimal {
    CSV_DECIMAL_AUTO,
    CSV_DECIMAL_POINT,
    CSV_DECIMAL_COMMA,
};

struct csv_rules {
    struct csv_delimiter delimiter;
    enum csv_decimal decimal;
    char *encoding;       /* a name for iconv */
    uint64_t header_line; /* from 1 */
    char **columns;       /* the names, for a table that has none, or in place of `header_line`'s */
    size_t column_count;
};

static inline void csv_rules_release(struct csv_rules *rules)
{
    for (size_t i = 0; i < rules->column_count; i++)
        free(rules->columns[i]);
    free(rules->columns);
    free(rules->encoding);
}
