#include "source/http/unpack.h"

#include "util/budget_buffer.h"

/* A decompressor's tables and block buffers. */
#define STATE_BYTES (384 * KIB)
/* As much as the zstd program accepts. */
#define WINDOW_MAX_BYTES (128 * MIB)
#define STEP_BYTES (64 * KIB)

static enum unpack_status run(struct decompressor *decompressor, bool has_window,
                              struct slice packed, size_t max_bytes,
                              struct reservation *reservation, struct buffer *to,
                              struct error *error)
{
    for (;;) {
        /* One byte beyond the limit tells a body that passes it from one that reaches it. */
        size_t room = MIN(STEP_BYTES, max_bytes + 1 - to->size);
        size_t full_size = to->size + room;
        /* Whatever window a frame declares, only the part that output has passed through is ever
         * touched, so that is the part to pay for. */
        if (has_window && !reservation_take(reservation, room))
            return UNPACK_NO_MEMORY;
        size_t expected = MIN(full_size + full_size / 4, max_bytes + 1);
        if (!budget_buffer_reserve(reservation, to, room, expected))
            return UNPACK_NO_MEMORY;
        if (!decompressor_run(decompressor, &packed, to, room, error))
            return UNPACK_UNREADABLE;
        if (to->size > max_bytes)
            return UNPACK_TOO_LARGE;
        if (to->size < full_size)
            return decompressor_finish(decompressor, error) ? UNPACK_DONE : UNPACK_UNREADABLE;
    }
}

enum unpack_status unpack(enum compression_format format, struct slice packed, size_t max_bytes,
                          struct reservation *reservation, struct buffer *to, struct error *error)
{
    size_t held_before = reservation->held;
    if (!reservation_take(reservation, STATE_BYTES))
        return UNPACK_NO_MEMORY;
    struct decompressor *decompressor = decompressor_new(format, WINDOW_MAX_BYTES);
    enum unpack_status status =
        run(decompressor, format == COMPRESSED_ZSTD, packed, max_bytes, reservation, to, error);
    decompressor_free(decompressor);
    /* All that was taken, except for the body, was for the decompressor. */
    reservation_give(reservation, reservation->held - held_before - to->capacity);
    budget_buffer_trim(reservation, to);
    return status;
}
