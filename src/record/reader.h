/* The reader: returns the records of one TFRecord file from any writer, in order.
 *
 * The file may be plain, gzip, zlib or zstd; the reader tells from its content. Both checksums of a
 * record are checked before it is returned, and every whole record before a fault is returned
 * before the fault is reported. Memory grows with the largest record that is really there, never
 * with the file or with a length field alone. One thread at a time.
 *
 * It can also read a file as lines, for the commands that meet the archive beside the records. */
#pragma once

#include "util/decompress.h"

struct record {
    /* Valid until the next read, as is the framing around it. BUFFER_PADDING readable bytes follow.
     */
    struct slice message;
    uint64_t number; /* from 1 */
    uint64_t offset; /* of its framing, after decompression */
};

enum read_result {
    READ_RECORD,
    READ_END,
    READ_FAILED, /* the error names file, record and offset; do not read on */
};

struct reader;

/* Where a file's bytes come from. */
struct reader_source {
    const char *name; /* for messages; it lasts until `close` */
    void *context;
    /* Adds the next `size` bytes to `to`, or all that are left. */
    bool (*read)(void *context, size_t size, struct buffer *to, struct error *error);
    void (*close)(void *context);
};

/* The reader owns the source, and closes it on failure too. */
struct reader *reader_new(struct reader_source source, struct error *error);
void reader_close(struct reader *reader);

enum read_result reader_next(struct reader *reader, struct record *record, struct error *error);

/* Whether the file starts as one of the archive does. Ask before the first read. */
bool reader_holds_lines(struct reader *reader);
/* In place of reader_next(). `message` is a line with its line break, which the last may lack. */
enum read_result reader_next_line(struct reader *reader, struct record *line, struct error *error);
/* COMPRESSED_NONE for a plain file. */
enum compression_format reader_format(const struct reader *reader);

/* Prefixes the message with the file, and the number and offset of the last record. Returns false.
 */
bool reader_locate_error(const struct reader *reader, struct error *error);

struct reader_totals {
    uint64_t bytes; /* of the file as it is stored */
    uint32_t crc;   /* their CRC32C */
    uint64_t gzip_members;
};

/* Call it after READ_END. Only a manifest reveals that a file was cut between two records. */
bool reader_check_count(const struct reader *reader, uint64_t listed, struct error *error);

/* The totals of the whole file. Call it after READ_END. */
struct reader_totals reader_totals(const struct reader *reader);
