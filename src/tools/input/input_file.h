/* The bytes of one input file, in pieces: decompressed if it is gzip or zstd, and hashed on the
 * way. The file may be a pipe, so it is read only once. input_reader.h makes events of the bytes.
 */
#pragma once

#include <xxhash.h>

#include "tools/input/progress_meter.h"
#include "util/buffer.h"
#include "util/files.h"

#define INPUT_FILE_PIECE_BYTES (64 * KIB)
/* The path that stands for standard input. */
#define INPUT_FILE_STANDARD "-"

struct input_file;

/* What messages call the file. */
const char *input_file_name(const char *path);

/* `path` and `meter` must outlive the file. `memory_bytes` bounds the decompression window. */
struct input_file *input_file_open(const char *path, size_t memory_bytes,
                                   struct progress_meter *meter, struct error *error);
void input_file_close(struct input_file *file);

/* Adds a piece to `to`, or less if the content ends. */
bool input_file_read(struct input_file *file, struct buffer *to, struct error *error);
bool input_file_is_compressed(const struct input_file *file);
bool input_file_has_ended(const struct input_file *file);
/* The hash of the decompressed content that has been read so far. */
XXH128_hash_t input_file_hash(const struct input_file *file);
