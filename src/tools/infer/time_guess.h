/* Guesses whether a field holds timestamps, and their unit or format. It tries ISO 8601 and each
 * unit, then a table of common formats. Pure. */
#pragma once

#include "tools/infer/guess.h"

/* Fills the guess if every value of the field, which holds no lists, is a time or a gap. */
bool time_guess_make(struct guess *guess, const struct sample *sample,
                     const struct sample_field *field, enum csv_decimal decimal);
/* Whether one text is a date, a time of day or both, in any of those formats. */
bool time_guess_is_time(struct slice text);
/* Extends the date's guess to both fields, if they are a date and a time of day in the same rows.
 */
bool time_guess_join(struct guess *guess, const struct sample *sample,
                     const struct sample_field *date, const struct sample_field *time_of_day);
/* Where the first time of day such as 9:15:02 ends in the text, or 0 if it has none. */
size_t time_guess_find_clock(struct slice text);
/* Whether its times end in a count of milliseconds with no leading zeros, as Java's `S` writes. A
 * fraction would read 7 of them as 700. */
bool time_guess_has_bare_millis(const struct sample *sample, const struct sample_field *field);
