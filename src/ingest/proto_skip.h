/* Finds what the stream's `skip` drops of a Chunk (skip_rules.h). A match in the key or in
 * `context` drops all of it, and a match in `columns` drops that step. */
#pragma once

#include "codec/proto/chunk.h"
#include "codec/scratch.h"
#include "schema/stream.h"

struct step_mask {
    uint64_t sent_count;
    uint64_t skipped_count;
    const uint8_t *is_skipped; /* for each step that was sent; NULL if no rule has a Column */
    bool skips_chunk;
};

static inline bool step_mask_skips(const struct step_mask *mask, size_t step)
{
    return mask->skipped_count > 0 && mask->is_skipped[step];
}

/* `mask` starts with only `sent_count`, and ends up pointing into the scratch. Fails only for lack
 * of memory. */
bool proto_skip_mark(const struct stream *stream, const struct chunk *chunk,
                     struct reservation *reservation, struct scratch *scratch,
                     struct step_mask *mask);
