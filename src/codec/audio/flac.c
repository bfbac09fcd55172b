#include "codec/audio/flac.h"

#include <sndfile.h>

#include "codec/audio/tags.h"
#include "util/wire.h"

#define MARK "fLaC"
#define BLOCK_HEAD_BYTES 4
#define BLOCK_IS_LAST 0x80

/* The first block, STREAMINFO, by offsets in the file. */
#define INFO_BLOCK_AT 4
#define INFO_BLOCK_SIZE_MAX_AT 10
#define INFO_LAYOUT_AT 18 /* 20 bits of rate, 3 of channels, 5 of bits, and 36 of length */
#define INFO_MD5_AT 26
#define INFO_END 42
#define MD5_BYTES 16

/* The decoder's own state, and its buffers for each sample of a block. */
#define DECODER_BYTES (256 * KIB)
#define DECODER_SAMPLE_BYTES 16

static bool skip_metadata(struct cursor *from)
{
    for (bool is_last = false; !is_last && !from->failed;) {
        if (cursor_left(from) < BLOCK_HEAD_BYTES)
            return false;
        const uint8_t *head = cursor_bytes(from, BLOCK_HEAD_BYTES).data;
        is_last = head[0] & BLOCK_IS_LAST;
        cursor_bytes(from, big_endian_get(head + 1, 3));
    }
    return !from->failed;
}

/* libsndfile gets STREAMINFO as the only block. The length is struck out, since it would stop there
 * and not notice that more follows. */
static void make_head(struct audio_outline *outline, const uint8_t *file)
{
    memcpy(outline->head, file, INFO_END);
    outline->head_size = INFO_END;
    outline->head[INFO_BLOCK_AT] = BLOCK_IS_LAST;
    outline->head[INFO_LAYOUT_AT + 3] &= 0xf0;
    memset(outline->head + INFO_LAYOUT_AT + 4, 0, 4);
}

bool flac_outline(struct slice file, struct audio_outline *outline, struct error *error)
{
    struct cursor from = cursor_of(file);
    if (!slice_is(cursor_bytes(&from, strlen(MARK)), MARK))
        return error_set(error, "expected a FLAC file, which starts with " MARK);
    if (!skip_metadata(&from))
        return error_set(error, "the FLAC file is cut short: it ends within its metadata");
    if ((big_endian_get(file.data + INFO_BLOCK_AT, BLOCK_HEAD_BYTES) & INT32_MAX) !=
        INFO_END - INFO_BLOCK_AT - BLOCK_HEAD_BYTES)
        return error_set(error, "the FLAC file is damaged: its first block is not STREAMINFO");

    /* A writer to a pipe cannot go back to fill in the length and the MD5, and leaves zeros. */
    static const uint8_t no_md5[MD5_BYTES];
    const uint8_t *md5 = file.data + INFO_MD5_AT;
    uint64_t layout = big_endian_get(file.data + INFO_LAYOUT_AT, 8);
    uint64_t frames = layout & ((UINT64_C(1) << 36) - 1);
    unsigned bits = (layout >> 36 & 31) + 1;
    unsigned channels = (layout >> 41 & 7) + 1;
    if (bits != 8 && bits != 16 && bits != 24)
        return error_set(error, "expected a FLAC file of 8, 16 or 24 bits, got %u bits", bits);
    size_t block_samples = channels * big_endian_get(file.data + INFO_BLOCK_SIZE_MAX_AT, 2);
    *outline = (struct audio_outline){
        .name = "FLAC",
        .data = tags_drop_trailing(cursor_bytes(&from, cursor_left(&from))),
        .format = SF_FORMAT_FLAC,
        .frames = frames > 0 ? frames : AUDIO_FRAMES_UNKNOWN,
        .channels = channels,
        .integer_bits = bits,
        .md5 = memcmp(md5, no_md5, MD5_BYTES) != 0 ? md5 : NULL,
        .decoder_bytes = DECODER_BYTES + block_samples * DECODER_SAMPLE_BYTES,
    };
    make_head(outline, file.data);
    return true;
}
