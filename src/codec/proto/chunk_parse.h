/* Makes a Chunk of its printed form (chunk_print.h), which is all that a rejected line of 0.1.0
 * has. That release printed pcm16 as {"base64": ...}. */
#pragma once

#include "util/buffer.h"

/* Whether the text starts and goes on as only a printed Chunk does. */
bool chunk_is_printed(struct slice text);

/* Adds the Chunk's bytes, or fails if the text is not as it was printed. It asks the buffer for no
 * more room than chunk_parse_bound(). */
bool chunk_parse(struct buffer *to, struct slice text);

/* "-1," becomes ten bytes. */
static inline size_t chunk_parse_bound(struct slice text)
{
    return 4 * text.size + 64;
}
