/* Block files: the container of every file in data_dir but the log and the rejected events.
 *
 * Eight bytes name the kind of file and four its version; then come checksummed blocks, the last
 * of them empty. A writer replaces the file durably and whole. A reader holds one block at a time,
 * and fails with ERROR_DAMAGE or ERROR_VERSION if the file is not as this release writes it. */
#pragma once

#include "util/files.h"
#include "util/wire.h"

struct block_format {
    char magic[8];
    uint32_t version;
};

struct block_writer {
    struct buffer block; /* add items here; an item never spans blocks */
    uint64_t size;       /* of the file so far */
    struct file draft;
    struct path path;
    uint32_t crc;
    bool failed;
    struct error *error;
};

/* A failure is remembered and reported by block_writer_finish(), which must always be called. */
void block_writer_start(struct block_writer *writer, const char *path,
                        const struct block_format *format, struct error *error);
/* Call between items. Writes the block out if it is large enough. */
void block_writer_end_item(struct block_writer *writer);
bool block_writer_finish(struct block_writer *writer);

struct block_reader {
    struct cursor items; /* what is left of the current block */
    uint64_t size;       /* of the file */
    struct file file;
    struct buffer block;
    uint64_t block_offset;
    uint64_t next_offset;
    uint32_t crc;
    bool ended;
    bool failed;
    struct error *error;
};

/* As with the writer, failures are reported at the end. */
void block_reader_start(struct block_reader *reader, const char *path,
                        const struct block_format *format, struct error *error);
/* Whether another item waits in `items`. Read it whole before asking again. */
bool block_reader_has_item(struct block_reader *reader);
/* Fails too if items were left unread, or if the caller failed the cursor. */
bool block_reader_finish(struct block_reader *reader);
