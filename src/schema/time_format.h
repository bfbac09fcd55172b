/* A timestamp's `format`: the conversions of strptime(3) in the C locale, and Python's %f. Pure.
 *
 * strptime() itself will not do. It reads %Z, %G and %V and then ignores them, as it does %p beside
 * %H and %j beside a weekday, and it does not say which fields it has found. */
#pragma once

#include "schema/time_fields.h"
#include "util/error.h"
#include "util/slice.h"

/* Digits that could be a count or a date in a `format` are a date if its year is one of these. */
#define TIME_LIKELY_YEAR_MIN 1900
#define TIME_LIKELY_YEAR_MAX 2200

/* Reads all of `text`. `received_us` gives the year to a format that has none.
 *
 * Numbers that touch, as in %H%M, must have all their digits, except that zeros at the start may
 * have been lost, as they are from an integer: "130" is 01:30. */
enum time_fit time_format_read(const char *format, struct slice text, int64_t received_us,
                               int64_t *value_us);
/* What to add to a message about a text that does not fit; it may be empty. */
const char *time_fit_explain(enum time_fit fit);

/* Whether a whole number looks meant for the format, though it may be no valid time: the format is
 * digits alone, the number is about as long, and has a likely year in the place of any %Y. */
bool time_format_resembles(const char *format, struct slice digits);

/* The set of fields that the format's conversions give. */
unsigned time_format_fields(const char *format);
/* Refuses an unknown conversion, and a format that leaves the time in doubt. */
bool time_format_check(const char *format, struct error *error);
