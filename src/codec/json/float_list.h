/* The fast path for a list of short decimals, such as 0.123456 or -3.5: one digit, a point, and one
 * to seven more. Scaled sensor data is mostly that. It converts four at a time with AVX2, straight
 * from the index.
 *
 * It writes just what fast_scalar_put() would, by the same exact division. At anything else it
 * stops, and so does it at once on a processor without AVX2. */
#pragma once

#include "codec/json/index.h"

/* Takes up to `room` such items off the front of the indexed array `list`, puts them as float32,
 * and returns how many. Each is less than 10 in magnitude. */
size_t json_read_short_floats(const struct json_text *text, struct value *list, uint8_t *to,
                              size_t room);
