/* Timestamps in text, to microseconds since 1970 UTC. Finer digits are dropped, and a time without
 * a zone is UTC, whatever the machine's zone is. */
#pragma once

#include "util/slice.h"

/* A timestamp that is given as a count of units must lie in the years 1980 to 2200. */
#define TIMESTAMP_FIRST_US (INT64_C(315532800) * 1000000)
#define TIMESTAMP_LAST_US (INT64_C(7289654400) * 1000000 - 1)
/* No timestamp is longer. */
#define TIMESTAMP_TEXT_MAX 255
/* The time of arrival of a value that is in no event. It puts a date with no year in 1970. */
#define TIMESTAMP_NO_ARRIVAL (INT64_C(364) * 86400 * 1000000 - 1)

/* These two read all of `text` or fail. */

/* A calendar date, and optionally `T` or a space, a time and a zone. The zone is UTC, GMT, Z or an
 * offset, which its name may follow, as in Go's "+0200 CEST" and Java's "+02:00[Europe/Paris]". */
bool timestamp_parse_iso(struct slice text, int64_t *value_us);
/* time_format_read() for a value that is in no event. */
bool timestamp_parse_format(struct slice text, const char *format, int64_t *value_us);
