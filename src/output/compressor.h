/* The compressor: compresses a file piece by piece, keeping nothing between pieces.
 *
 * So one compressor serves every open file, and a file can be cut back to the end of any piece and
 * finished there. A gzip file is one member all the same, since TensorFlow drops records from some
 * files that have several: each piece is raw deflate that ends in a full flush, between our own
 * header and trailer. A zstd file has one frame for each piece. */
#pragma once

#include "schema/stream.h"

/* All that must be remembered about a file between pieces. */
struct compression_state {
    enum compression compression;
    uint64_t raw_bytes;
    uint32_t gzip_crc;
    bool is_lines; /* of the archive, for which zstd is tuned apart */
};

struct compressor;

struct compressor *compressor_new(void);
void compressor_free(struct compressor *compressor);

/* These return the bytes to append to the file, valid until the compressor's next call. */
struct slice compressor_add(struct compressor *compressor, struct compression_state *state,
                            struct slice piece);
struct slice compressor_finish(struct compressor *compressor,
                               const struct compression_state *state);

/* What follows ".tfrecord" in a file's name. */
const char *compression_suffix(enum compression compression);
