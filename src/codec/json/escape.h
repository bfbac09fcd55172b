/* The escapes in a JSON string. */
#pragma once

#include "util/slice.h"

/* Writes `text`, a string without its quotes, with its escapes resolved; half a surrogate pair
 * becomes U+FFFD. The result is never longer. Returns its end, or NULL for an unknown escape. */
uint8_t *json_unescape(struct slice text, uint8_t *to);
