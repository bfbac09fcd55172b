/* An input file: its content in pieces, decompressed if it is gzip or zstd, and hashed on the way.
 * It may be a pipe, and is read only once. */
#pragma once

#include <xxhash.h>

#include "tools/import/watch.h"
#include "util/buffer.h"
#include "util/files.h"

#define INFILE_PIECE_BYTES (64 * KIB)
/* The path that stands for standard input. */
#define INFILE_STANDARD "-"

struct infile;

/* What messages call the file. */
const char *infile_name(const char *path);
/* Adds the input files under a folder. It is an error if there are none. */
bool infile_add_folder(struct names *paths, char *const *folder, struct error *error);

/* `path` and `watch` must outlive it. */
struct infile *infile_open(const char *path, size_t memory_bytes, struct watch *watch,
                           struct error *error);
void infile_close(struct infile *file);

/* Adds a piece to `to`, or less if the content ends. */
bool infile_read(struct infile *file, struct buffer *to, struct error *error);
bool infile_has_ended(const struct infile *file);
/* Of the content so far. */
XXH128_hash_t infile_hash(const struct infile *file);
