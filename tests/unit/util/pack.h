/* Compressed input for the tests of what reads it. */
#pragma once

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include "support/unit.h"
#include "util/decompress.h"

/* Adds `plain` as one member or frame, with a checksum. */
static inline void pack(enum compression_format compression_format, struct slice plain,
                        struct buffer *to)
{
    size_t room = 2 * plain.size + KIB;
    uint8_t *start = buffer_reserve(to, room);
    if (compression_format == COMPRESSED_NONE) {
        buffer_add_slice(to, plain);
    } else if (compression_format == COMPRESSED_ZSTD) {
        ZSTD_CCtx *context = ZSTD_createCCtx();
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
        size_t size = ZSTD_compress2(context, start, room, plain.data, plain.size);
        ck_assert(!ZSTD_isError(size));
        buffer_commit(to, start + size);
        ZSTD_freeCCtx(context);
    } else {
        struct isal_zstream stream;
        isal_deflate_stateless_init(&stream);
        stream.gzip_flag = compression_format == COMPRESSED_GZIP ? IGZIP_GZIP : IGZIP_ZLIB;
        stream.next_in = (uint8_t *)plain.data;
        stream.avail_in = (uint32_t)plain.size;
        stream.next_out = start;
        stream.avail_out = (uint32_t)room;
        ck_assert_int_eq(isal_deflate_stateless(&stream), COMP_OK);
        buffer_commit(to, stream.next_out);
    }
}
