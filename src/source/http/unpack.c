#include "source/http/unpack.h"

#include "util/budget_buffer.h"

/* A decompressor's tables and block buffers. */
#define STATE_BYTES (384 * KIB)
/* As much as the zstd program accepts. */
#define WINDOW_MAX_BYTES (128 * MIB)
#define STEP_BYTES (64 * KIB)

struct unpacking {
    struct decompressor *decompressor;
    struct claim *claim;
    bool has_window;
    size_t scratch_bytes; /* claimed for the decompressor */
};

static bool claim_scratch(struct unpacking *unpacking, size_t size)
{
    if (!claim_take(unpacking->claim, size))
        return false;
    unpacking->scratch_bytes += size;
    return true;
}

static enum unpack_status run(struct unpacking *unpacking, struct slice packed, size_t max_bytes,
                              struct buffer *to, struct error *error)
{
    for (;;) {
        /* One byte beyond the limit tells a body that passes it from one that reaches it. */
        size_t room = LESSER(STEP_BYTES, max_bytes + 1 - to->size);
        size_t full_size = to->size + room;
        /* Whatever window a frame declares, only the part that output has passed through is ever
         * touched, so that is the part to pay for. */
        if (unpacking->has_window && !claim_scratch(unpacking, room))
            return UNPACK_NO_MEMORY;
        size_t expected = LESSER(full_size + full_size / 4, max_bytes + 1);
        if (!claimed_reserve(unpacking->claim, to, room, expected))
            return UNPACK_NO_MEMORY;
        if (!decompressor_run(unpacking->decompressor, &packed, to, room, error))
            return UNPACK_UNREADABLE;
        if (to->size > max_bytes)
            return UNPACK_TOO_LARGE;
        if (to->size < full_size)
            break;
    }
    return decompressor_finish(unpacking->decompressor, error) ? UNPACK_DONE : UNPACK_UNREADABLE;
}

enum unpack_status unpack(enum packing packing, struct slice packed, size_t max_bytes,
                          struct claim *claim, struct buffer *to, struct error *error)
{
    struct unpacking unpacking = {.claim = claim, .has_window = packing == PACKING_ZSTD};
    if (!claim_scratch(&unpacking, STATE_BYTES))
        return UNPACK_NO_MEMORY;
    unpacking.decompressor = decompressor_new(packing, WINDOW_MAX_BYTES);
    enum unpack_status status = run(&unpacking, packed, max_bytes, to, error);
    decompressor_free(unpacking.decompressor);
    claim_give(claim, unpacking.scratch_bytes);
    claimed_trim(claim, to);
    return status;
}
