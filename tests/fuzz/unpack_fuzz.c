/* The input is a choice of packing, and a body. Unpacked at once or a few bytes at a time, it gives
 * the same, within its limit, and all that was claimed is given back. */
#include "fuzz.h"
#include "source/http/unpack.h"
#include "util/budget_buffer.h"

#define BODY_MAX_BYTES (100 * KIB)

static bool unpack_slowly(enum compression_format compression_format, struct slice packed,
                          struct buffer *to)
{
    struct decompressor *decompressor = decompressor_new(compression_format, 128 * MIB);
    struct error error;
    bool is_sound = true;
    for (size_t at = 0; is_sound && at < packed.size; at += 3) {
        struct slice piece = slice_of(packed.data + at, MIN(3, packed.size - at));
        size_t full_size;
        do {
            full_size = to->size + 500;
            is_sound = decompressor_run(decompressor, &piece, to, 500, &error);
        } while (is_sound && to->size == full_size);
    }
    is_sound = is_sound && decompressor_finish(decompressor, &error);
    decompressor_free(decompressor);
    return is_sound;
}

/* libzstd knows a frame from before its version 0.8 only if the magic number comes in one piece. */
static bool may_hold_legacy_frame(struct slice packed)
{
    for (size_t i = 0; i + 4 <= packed.size; i++)
        if (packed.data[i] != 0x28 && memcmp(packed.data + i + 1, "\xb5\x2f\xfd", 3) == 0)
            return true;
    return false;
}

void fuzz(struct slice input)
{
    if (may_hold_legacy_frame(input))
        return;
    enum compression_format compression_format = COMPRESSED_GZIP + take_choice(&input, 4);
    struct budget budget = {.limit = MIB};
    struct reservation reservation = {.budget = &budget};
    struct buffer body = {0}, again = {0};
    struct error error;
    if (unpack(compression_format, input, BODY_MAX_BYTES, &reservation, &body, &error) ==
        UNPACK_DONE) {
        bool is_sound = unpack_slowly(compression_format, input, &again);
        assert(is_sound && body.size <= BODY_MAX_BYTES);
        assert(slice_equal(buffer_slice(&body), buffer_slice(&again)));
    }
    budget_buffer_free(&reservation, &body);
    buffer_free(&again);
    assert(reservation.held == 0);
}
