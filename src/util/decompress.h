/* Streaming decompression of gzip (any number of members), zlib and zstd (any number of frames). */
#pragma once

#include "util/buffer.h"
#include "util/error.h"

enum packing {
    PACKING_NONE,
    PACKING_GZIP,
    PACKING_ZLIB,
    PACKING_ZSTD,
};

/* What the first bytes of a file or body look like. */
enum packing packing_guess(struct slice start);

struct decompressor;

/* Not for PACKING_NONE. A zstd frame that needs a window above `window_max_bytes`, rounded down to
 * a power of two, is refused. */
struct decompressor *decompressor_new(enum packing packing, size_t window_max_bytes);
void decompressor_free(struct decompressor *decompressor);

/* Takes bytes off the front of `input` and adds at most `room` bytes to `to`. It stops when the
 * room is full, or when the input is used up and nothing more can come of it. It reserves all of
 * `room`. A wrong checksum, or other bytes after the data, is a failure; do not run it after one.
 */
bool decompressor_run(struct decompressor *decompressor, struct slice *input, struct buffer *to,
                      size_t room, struct error *error);
/* After the last input: fails if the data was cut short. */
bool decompressor_finish(const struct decompressor *decompressor, struct error *error);
/* How many whole members there have been; 0 unless the data is gzip. */
uint64_t decompressor_gzip_members(const struct decompressor *decompressor);
