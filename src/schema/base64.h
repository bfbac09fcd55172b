/* Decodes base64 with OpenSSL: the standard or the URL alphabet, padded or not, with no white
 * space. Any thread may call it. */
#pragma once

#include "util/slice.h"

/* How many bytes `text` holds, if it is base64. */
size_t base64_decoded_size(struct slice text);
/* Writes that many bytes to `to`, or fails. */
bool base64_decode(struct slice text, uint8_t *to);
