#include "output/compressor.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include "util/alloc.h"
#include "util/wire.h"

struct compressor {
    struct buffer output;
    struct deflater *deflater;
    ZSTD_CCtx *zstd;
};

struct deflater {
    struct isal_zstream stream;
    uint8_t work[ISAL_DEF_LVL1_DEFAULT];
};

struct compressor *compressor_new(void)
{
    return alloc_zeroed(1, sizeof(struct compressor));
}

void compressor_free(struct compressor *compressor)
{
    buffer_free(&compressor->output);
    free(compressor->deflater);
    ZSTD_freeCCtx(compressor->zstd);
    free(compressor);
}

static void compress_gzip(struct compressor *compressor, struct compression_state *state,
                          struct slice piece)
{
    static const uint8_t header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
    if (state->raw_bytes == 0)
        buffer_add(&compressor->output, header, sizeof header);
    if (!compressor->deflater)
        compressor->deflater = alloc_zeroed(1, sizeof *compressor->deflater);

    /* Data that does not compress is stored, at 5 bytes for each 64 KiB. */
    size_t capacity = piece.size + piece.size / 1024 + 1024;
    struct isal_zstream *stream = &compressor->deflater->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = compressor->deflater->work;
    stream->level_buf_size = sizeof compressor->deflater->work;
    stream->flush = FULL_FLUSH;
    stream->next_in = (uint8_t *)piece.data;
    stream->avail_in = (uint32_t)piece.size;
    stream->next_out = buffer_reserve(&compressor->output, capacity);
    stream->avail_out = (uint32_t)capacity;
    int result = isal_deflate_stateless(stream);
    assert(result == COMP_OK && stream->avail_in == 0);
    buffer_commit(&compressor->output, stream->next_out);
    state->gzip_crc = crc32_gzip_refl(state->gzip_crc, piece.data, piece.size);
}

/* A line mostly repeats the one before it, in long stretches. A small table finds those, and is the
 * faster for staying in the cache. A parameter of 0 is the level's own. */
static void compress_zstd(struct compressor *compressor, bool is_lines, struct slice piece)
{
    if (!compressor->zstd)
        compressor->zstd = ZSTD_createCCtx();
    size_t capacity = ZSTD_compressBound(piece.size);
    uint8_t *to = buffer_reserve(&compressor->output, capacity);
    ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_minMatch, is_lines ? 7 : 0);
    ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_hashLog, is_lines ? 9 : 0);
    size_t size = ZSTD_compress2(compressor->zstd, to, capacity, piece.data, piece.size);
    assert(!ZSTD_isError(size));
    buffer_commit(&compressor->output, to + size);
}

struct slice compressor_add(struct compressor *compressor, struct compression_state *state,
                            struct slice piece)
{
    assert(piece.size > 0 && piece.size <= GIB);
    compressor->output.size = 0;
    if (state->compression == COMPRESSION_GZIP)
        compress_gzip(compressor, state, piece);
    else if (state->compression == COMPRESSION_ZSTD)
        compress_zstd(compressor, state->is_lines, piece);
    state->raw_bytes += piece.size;
    return state->compression == COMPRESSION_NONE ? piece : buffer_slice(&compressor->output);
}

struct slice compressor_finish(struct compressor *compressor, const struct compression_state *state)
{
    static const uint8_t empty_final_block[] = {0x03, 0x00};
    compressor->output.size = 0;
    if (state->compression == COMPRESSION_GZIP) {
        uint8_t *to = buffer_reserve(&compressor->output, sizeof empty_final_block + 8);
        to = slice_put(to, slice_of(empty_final_block, sizeof empty_final_block));
        to = u32_put(u32_put(to, state->gzip_crc), (uint32_t)state->raw_bytes);
        buffer_commit(&compressor->output, to);
    }
    return buffer_slice(&compressor->output);
}

const char *compression_suffix(enum compression compression)
{
    static const char *const suffixes[] = {"", ".gz", ".zst"};
    return suffixes[compression];
}
