/* Streaming decompression of gzip (any number of members), zlib, raw deflate and zstd (any number
 * of frames). */
#pragma once

#include "util/buffer.h"
#include "util/error.h"

enum compression_format {
    COMPRESSED_NONE,
    COMPRESSED_GZIP,
    COMPRESSED_ZLIB,
    COMPRESSED_ZSTD,
    COMPRESSED_DEFLATE, /* raw: it has no header to be detected by, and no checksum */
};

/* Guesses the format from the first bytes of a file or body. */
enum compression_format decompressor_detect_format(struct slice start);

struct decompressor;

/* Not for COMPRESSED_NONE. A zstd frame that needs a window above `window_max_bytes`, rounded down
 * to a power of two, is refused. */
struct decompressor *decompressor_new(enum compression_format compression_format,
                                      size_t window_max_bytes);
void decompressor_free(struct decompressor *decompressor);

/* Takes bytes off the front of `input` and adds at most `room` bytes to `to`, all of which it
 * reserves. It stops when it has added that many, or when the input is used up and no output is
 * pending. A wrong checksum, or other bytes after the data, is a failure. Do not call it again
 * after a failure. */
bool decompressor_run(struct decompressor *decompressor, struct slice *input, struct buffer *to,
                      size_t room, struct error *error);
/* After the last input: fails if the data was cut short. */
bool decompressor_finish(const struct decompressor *decompressor, struct error *error);
/* How many whole members there have been; 0 unless the data is gzip. */
uint64_t decompressor_gzip_members(const struct decompressor *decompressor);
