/* Base64, by OpenSSL. It decodes the standard or the URL alphabet, padded or not, with no white
 * space. Any thread may call it. */
#pragma once

#include "util/buffer.h"

/* How many bytes `text` holds, if it is base64. */
size_t base64_decoded_size(struct slice text);
/* Writes that many bytes to `to`, or fails. */
bool base64_decode(struct slice text, uint8_t *to);
/* Adds padded text in the standard alphabet. */
void base64_encode(struct buffer *to, struct slice bytes);
