/* An input file: its content in pieces, decompressed if it is gzip or zstd, and hashed on the way.
 * It may be a pipe, and is read only once. */
#pragma once

#include <xxhash.h>

#include "tools/import/watch.h"
#include "util/buffer.h"
#include "util/files.h"

#define INPUT_FILE_PIECE_BYTES (64 * KIB)
/* The path that stands for standard input. */
#define INPUT_FILE_STANDARD "-"

struct input_file;

/* What messages call the file. */
const char *input_file_name(const char *path);
/* Adds the input files under a folder. It is an error if there are none. */
bool input_file_add_folder(struct names *paths, char *const *folder, struct error *error);

/* `path` and `watch` must outlive it. */
struct input_file *input_file_open(const char *path, size_t memory_bytes, struct watch *watch,
                                   struct error *error);
void input_file_close(struct input_file *file);

/* Adds a piece to `to`, or less if the content ends. */
bool input_file_read(struct input_file *file, struct buffer *to, struct error *error);
bool input_file_has_ended(const struct input_file *file);
/* Of the content so far. */
XXH128_hash_t input_file_hash(const struct input_file *file);
