/* Prints a Chunk as JSON, for the rejected folder. */
#pragma once

#include "codec/proto/chunk.h"

/* Printing is slow and makes a Chunk much larger, so a bigger one is kept as its bytes. */
#define CHUNK_PRINTED_MAX (64 * KIB)

/* Adds JSON that has the .proto file's names. A string that is not UTF-8 becomes {"base64": ...},
 * and pcm16 only its size, {"bytes": ...}. It asks the buffer for no more room than
 * chunk_print_bound(). */
void chunk_print(struct buffer *to, const struct chunk *chunk);

static inline size_t chunk_print_bound(const struct chunk *chunk)
{
    return 8 * chunk->message.size + 256;
}
