/* The pieces of a time in text that ISO 8601 and a `format` share. Pure. */
#pragma once

#include "util/wire.h"

/* These fail the cursor if the piece is not there. */
int time_scan_digits(struct cursor *from, int count);
int time_scan_fraction_us(struct cursor *from);
int time_scan_offset_s(struct cursor *from); /* Z, +02, +0200 or +02:00 */

/* These say whether it was there. */
bool time_scan_one_of(struct cursor *from, const char *characters);
bool time_scan_sixtieths(struct cursor *from, int *value); /* minutes or seconds: 05 or :05 */

bool time_scan_is_utc(struct slice zone_name);
