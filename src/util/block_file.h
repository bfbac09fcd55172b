/* Block files: the container format of every file in data_dir except the write-ahead log and the
 * rejected events.
 *
 *   file header   8 bytes that name the kind of file, its version (4), their CRC32C (4)
 *   each block    the item's size (4), its CRC32C (4), a CRC32C of this header (4), the item
 *   last block    an empty item, which shows that the file was not cut short
 *
 * Each item has its own block, so damage to one loses no other. A writer replaces the whole file
 * durably. A reader holds little more than one block in memory, and fails with ERROR_DAMAGE or
 * ERROR_VERSION if the file is not as this release writes it.
 *
 * Both remember a failure and report it from their finish function, which must always be called. */
#pragma once

#include "util/spool.h"
#include "util/wire.h"

struct block_format {
    char magic[8];
    uint32_t version;
};

struct block_writer {
    struct spool spool;
    struct staging staging;
    struct buffer unwritten;
    size_t item_start;
    struct file temp_file;
    struct path path;
    bool failed;
    struct error *error;
};

void block_writer_start(struct block_writer *writer, const char *path,
                        const struct block_format *format, struct error *error);
/* Ends the previous item, and returns the buffer to add the next to. An item must not be empty. */
struct buffer *block_writer_next(struct block_writer *writer);
bool block_writer_finish(struct block_writer *writer);

struct block_reader {
    struct cursor item;
    uint64_t size;   /* of the file */
    uint64_t offset; /* of the current block */

    struct file file;
    struct buffer window;
    uint64_t window_offset;
    uint64_t next_offset;
    bool ended;
    bool failed;
    struct error *error;
};

void block_reader_start(struct block_reader *reader, const char *path,
                        const struct block_format *format, struct error *error);
/* Puts the next item in `item`. False, with an empty item, at the end or after a failure. An item
 * that was not read to its end, or whose cursor was failed, counts as damage. */
bool block_reader_next(struct block_reader *reader);
/* After damage: goes on to the next block that looks whole. False if there is none, or if the
 * failure was of another kind. */
bool block_reader_skip_damage(struct block_reader *reader);
/* Fails too if items were left unread. */
bool block_reader_finish(struct block_reader *reader);

/* For a file whose one item is `count` varints. After a failure to load, they mean nothing. */
bool block_file_save(const char *path, const struct block_format *format, const uint64_t *numbers,
                     size_t count, struct error *error);
bool block_file_load(const char *path, const struct block_format *format, uint64_t *numbers,
                     size_t count, struct error *error);
