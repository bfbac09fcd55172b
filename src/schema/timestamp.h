/* Timestamps in text, to microseconds since 1970 UTC. Finer digits are dropped, and a time without
 * a zone is UTC, whatever the machine's zone is. Both functions read all of `text` or fail. */
#pragma once

#include "util/slice.h"

/* A timestamp that is given as a number must lie in the years 1980 to 2200. */
#define TIMESTAMP_FIRST_US (INT64_C(315532800) * 1000000)
#define TIMESTAMP_LAST_US (INT64_C(7289654400) * 1000000 - 1)
/* No timestamp is longer. */
#define TIMESTAMP_TEXT_MAX 255

/* A calendar date, and optionally `T` or a space, a time and a zone. */
bool timestamp_parse_iso(struct slice text, int64_t *value_us);
/* By strptime(3), with Python's %f for the fraction of a second. */
bool timestamp_parse_format(struct slice text, const char *format, int64_t *value_us);
