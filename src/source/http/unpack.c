#include "source/http/unpack.h"

#include "util/budget_buffer.h"

/* A decompressor's tables and block buffers. */
#define STATE_BYTES (384 * KIB)
/* As much as the zstd program accepts. */
#define WINDOW_MAX_BYTES (128 * MIB)
#define STEP_BYTES (64 * KIB)

struct unpacking {
    struct decompressor *decompressor;
    struct reservation *reservation;
    bool has_window;
    size_t scratch_bytes; /* reserved for the decompressor */
};

static bool reserve_scratch(struct unpacking *unpacking, size_t size)
{
    if (!reservation_take(unpacking->reservation, size))
        return false;
    unpacking->scratch_bytes += size;
    return true;
}

static enum unpack_status run(struct unpacking *unpacking, struct slice packed, size_t max_bytes,
                              struct buffer *to, struct error *error)
{
    for (;;) {
        /* One byte beyond the limit tells a body that passes it from one that reaches it. */
        size_t room = MIN(STEP_BYTES, max_bytes + 1 - to->size);
        size_t full_size = to->size + room;
        /* Whatever window a frame declares, only the part that output has passed through is ever
         * touched, so that is the part to pay for. */
        if (unpacking->has_window && !reserve_scratch(unpacking, room))
            return UNPACK_NO_MEMORY;
        size_t expected = MIN(full_size + full_size / 4, max_bytes + 1);
        if (!budget_buffer_reserve(unpacking->reservation, to, room, expected))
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

enum unpack_status unpack(enum compression_format compression_format, struct slice packed,
                          size_t max_bytes, struct reservation *reservation, struct buffer *to,
                          struct error *error)
{
    struct unpacking unpacking = {.reservation = reservation,
                                  .has_window = compression_format == COMPRESSED_ZSTD};
    if (!reserve_scratch(&unpacking, STATE_BYTES))
        return UNPACK_NO_MEMORY;
    unpacking.decompressor = decompressor_new(compression_format, WINDOW_MAX_BYTES);
    enum unpack_status status = run(&unpacking, packed, max_bytes, to, error);
    decompressor_free(unpacking.decompressor);
    reservation_give(reservation, unpacking.scratch_bytes);
    budget_buffer_trim(reservation, to);
    return status;
}
