/* Rewrites numbers as spreadsheets write them (2,6 and 1.234,5 and 1 234 567) into the plain form
 * that schema/number.h reads. A mark is the point, comma or space between digits.
 *
 * Only one to three digits, a mark and three digits (1,234) can mean two things. The file's other
 * numbers may decide which, so they are shown to csv_marks_learn() first. Pure. */
#pragma once

#include "codec/value.h"
#include "schema/csv_rules.h"
#include "util/error.h"
#include "util/slice.h"

/* What is known of one file's points and commas. Set the first two, and zero the rest. */
struct csv_marks {
    enum csv_decimal setting;
    uint8_t delimiter;
    unsigned seen;
};

enum csv_number {
    CSV_NUMBER_NONE,      /* not a number */
    CSV_NUMBER_PLAIN,     /* number_parse() reads it rightly as it is */
    CSV_NUMBER_REWRITTEN, /* see `plain` */
    CSV_NUMBER_AMBIGUOUS, /* or contrary to the setting; the error names `csv.decimal` */
};

/* Whether the cell is a number, however its marks are meant. */
bool csv_is_number(struct slice cell);
void csv_marks_learn(struct csv_marks *marks, struct slice cell);
/* `to` has room for the cell's size. `plain` is set for both kinds of good number. */
enum csv_number csv_number_read(const struct csv_marks *marks, struct slice cell, uint8_t *to,
                                struct slice *plain, struct error *error);

/* Whether the cell is NA, N/A, null, NaN, #N/A or the like, in any case. These mean absent where a
 * number is expected. */
bool csv_is_missing(struct slice cell);
/* Makes `value` a boolean if the cell is true or false, in any case. */
bool csv_read_flag(struct slice cell, struct value *value);
/* Whether a plain number is like 1.23457E+12: a long integer whose last digits were dropped. */
bool csv_is_rounded(struct slice plain);
