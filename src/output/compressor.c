#include "output/compressor.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include "util/alloc.h"
#include "util/wire.h"

struct packer {
    struct buffer packed;
    struct deflater *deflater;
    ZSTD_CCtx *zstd;
};

struct deflater {
    struct isal_zstream stream;
    uint8_t work[ISAL_DEF_LVL1_DEFAULT];
};

struct packer *packer_new(void)
{
    return alloc_zeroed(1, sizeof(struct packer));
}

void packer_free(struct packer *packer)
{
    buffer_free(&packer->packed);
    free(packer->deflater);
    ZSTD_freeCCtx(packer->zstd);
    free(packer);
}

static void pack_gzip(struct packer *packer, struct packing_state *state, struct slice piece)
{
    static const uint8_t header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
    if (state->raw_bytes == 0)
        buffer_add(&packer->packed, header, sizeof header);
    if (!packer->deflater)
        packer->deflater = alloc_zeroed(1, sizeof *packer->deflater);

    /* Data that does not compress is stored, at 5 bytes for each 64 KiB. */
    size_t room = piece.size + piece.size / 1024 + 1024;
    struct isal_zstream *stream = &packer->deflater->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = packer->deflater->work;
    stream->level_buf_size = sizeof packer->deflater->work;
    stream->flush = FULL_FLUSH;
    stream->next_in = (uint8_t *)piece.data;
    stream->avail_in = (uint32_t)piece.size;
    stream->next_out = buffer_reserve(&packer->packed, room);
    stream->avail_out = (uint32_t)room;
    int result = isal_deflate_stateless(stream);
    assert(result == COMP_OK && stream->avail_in == 0);
    buffer_commit(&packer->packed, stream->next_out);
    state->gzip_crc = crc32_gzip_refl(state->gzip_crc, piece.data, piece.size);
}

static void pack_zstd(struct packer *packer, struct slice piece)
{
    if (!packer->zstd)
        packer->zstd = ZSTD_createCCtx();
    size_t room = ZSTD_compressBound(piece.size);
    uint8_t *to = buffer_reserve(&packer->packed, room);
    size_t size = ZSTD_compressCCtx(packer->zstd, to, room, piece.data, piece.size, 1);
    assert(!ZSTD_isError(size));
    buffer_commit(&packer->packed, to + size);
}

struct slice packer_pack(struct packer *packer, struct packing_state *state, struct slice piece)
{
    assert(piece.size > 0 && piece.size <= GIB);
    packer->packed.size = 0;
    if (state->compression == COMPRESSION_GZIP)
        pack_gzip(packer, state, piece);
    else if (state->compression == COMPRESSION_ZSTD)
        pack_zstd(packer, piece);
    state->raw_bytes += piece.size;
    return state->compression == COMPRESSION_NONE ? piece : buffer_slice(&packer->packed);
}

struct slice packer_finish(struct packer *packer, const struct packing_state *state)
{
    static const uint8_t empty_final_block[] = {0x03, 0x00};
    packer->packed.size = 0;
    if (state->compression == COMPRESSION_GZIP) {
        uint8_t *to = buffer_reserve(&packer->packed, sizeof empty_final_block + 8);
        to = slice_put(to, slice_of(empty_final_block, sizeof empty_final_block));
        to = u32_put(u32_put(to, state->gzip_crc), (uint32_t)state->raw_bytes);
        buffer_commit(&packer->packed, to);
    }
    return buffer_slice(&packer->packed);
}

const char *compression_suffix(enum compression compression)
{
    static const char *const suffixes[] = {"", ".gz", ".zst"};
    return suffixes[compression];
}
