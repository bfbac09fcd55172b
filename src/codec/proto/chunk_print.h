/* Prints a Chunk as JSON, for the rejected folder. */
#pragma once

#include "codec/proto/chunk.h"

/* Adds JSON that has the .proto file's names. pcm16, and a string that is not UTF-8, become
 * {"base64": ...}. It asks the buffer for no more room than chunk_print_bound(). */
void chunk_print(struct buffer *to, const struct chunk *chunk);

static inline size_t chunk_print_bound(const struct chunk *chunk)
{
    return 8 * chunk->message.size + 256;
}
