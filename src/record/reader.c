#include "record/reader.h"

#include <inttypes.h>

#include "record/framing.h"
#include "util/alloc.h"
#include "util/checksum.h"
#include "util/decompress.h"
#include "util/wire.h"

#define CHUNK_BYTES (256 * KIB)
/* What the zstd program reads without being asked for more. */
#define WINDOW_MAX_BYTES (128 * MIB)
/* Protobuf's own limit. */
#define MESSAGE_MAX_BYTES ((uint64_t)INT32_MAX)

struct reader {
    struct reader_source source;
    uint64_t file_offset;
    uint32_t file_crc;

    enum compression_format format;
    struct decompressor *decompressor; /* NULL for a plain file */
    struct buffer compressed;
    struct slice compressed_left;

    struct buffer plain;
    size_t plain_used;
    bool is_drained;
    /* Reading runs ahead, so a fault waits here until the records before it are used up. */
    bool has_fault;
    struct error fault;

    uint64_t number;
    uint64_t offset;
    size_t framed_size; /* of the record last given out */
    bool is_by_lines;
};

static bool read_chunk(struct reader *reader, struct buffer *to, struct error *error)
{
    size_t before = to->size;
    bool ok = reader->source.read(reader->source.context, CHUNK_BYTES, to, error);
    struct slice chunk = slice_of(buffer_slice(to).data + before, to->size - before);
    reader->file_offset += chunk.size;
    reader->file_crc = checksum_add(reader->file_crc, chunk);
    return ok;
}

/* Framing is tried first: a plain file starts with a length, which can look like any magic. */
static enum compression_format detect_format(struct slice start)
{
    if (start.size >= FRAMING_HEADER_SIZE && framing_header_is_valid(start.data))
        return COMPRESSED_NONE;
    return decompressor_detect_format(start);
}

struct reader *reader_new(struct reader_source source, struct error *error)
{
    struct reader *reader = alloc_zeroed(1, sizeof *reader);
    reader->source = source;
    if (!read_chunk(reader, &reader->plain, error)) {
        reader_close(reader);
        return NULL;
    }
    reader->format = detect_format(buffer_slice(&reader->plain));
    if (reader->format != COMPRESSED_NONE) {
        reader->decompressor = decompressor_new(reader->format, WINDOW_MAX_BYTES);
        reader->compressed = reader->plain;
        reader->compressed_left = buffer_slice(&reader->compressed);
        reader->plain = (struct buffer){0};
    }
    return reader;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    reader->source.close(reader->source.context);
    decompressor_free(reader->decompressor);
    buffer_free(&reader->compressed);
    buffer_free(&reader->plain);
    free(reader);
}

/* Adds to the plain bytes, unless the file is at its end. */
static bool decompress_chunk(struct reader *reader, struct error *error)
{
    for (size_t before = reader->plain.size;;) {
        if (!decompressor_run(reader->decompressor, &reader->compressed_left, &reader->plain,
                              CHUNK_BYTES, error))
            return false;
        if (reader->plain.size > before)
            return true;
        reader->compressed.size = 0;
        if (!read_chunk(reader, &reader->compressed, error))
            return false;
        reader->compressed_left = buffer_slice(&reader->compressed);
        if (reader->compressed.size == 0)
            return decompressor_finish(reader->decompressor, error);
    }
}

static size_t available(const struct reader *reader)
{
    return reader->plain.size - reader->plain_used;
}

static void drop_used(struct reader *reader)
{
    if (reader->plain_used == 0)
        return;
    assert(reader->plain.data);
    memmove(reader->plain.data, reader->plain.data + reader->plain_used, available(reader));
    reader->plain.size -= reader->plain_used;
    reader->plain_used = 0;
}

/* The next `size` bytes, or NULL if there are fewer. Memory grows only as they really arrive. */
static const uint8_t *peek(struct reader *reader, size_t size)
{
    while (available(reader) < size && !reader->is_drained) {
        drop_used(reader);
        size_t before = reader->plain.size;
        reader->has_fault = reader->decompressor
                                ? !decompress_chunk(reader, &reader->fault)
                                : !read_chunk(reader, &reader->plain, &reader->fault);
        reader->is_drained = reader->has_fault || reader->plain.size == before;
    }
    return available(reader) < size ? NULL : reader->plain.data + reader->plain_used;
}

static bool fail_short(const struct reader *reader, const char *part, size_t size,
                       struct error *error)
{
    if (!reader->has_fault)
        return error_set(error, "the file is cut short: it has %zu of the %zu bytes of %s",
                         available(reader), size, part);
    *error = reader->fault;
    return false;
}

enum compression_format reader_format(const struct reader *reader)
{
    return reader->format;
}

bool reader_holds_lines(struct reader *reader)
{
    const uint8_t *start = peek(reader, FRAMING_HEADER_SIZE);
    return start && slice_starts_with(slice_of(start, FRAMING_HEADER_SIZE), "{\"order\":");
}

static bool read_size(struct reader *reader, size_t *size, struct error *error)
{
    const uint8_t *header = peek(reader, FRAMING_HEADER_SIZE);
    if (!header)
        return fail_short(reader, "the record's head", FRAMING_HEADER_SIZE, error);
    if (!framing_header_is_valid(header)) {
        if (reader->number == 1 && reader_holds_lines(reader))
            return error_set(error,
                             "this file holds no records, but events as lines of JSON, from the "
                             "archive or the rejected folder: `zstd -dcf` prints them, and `seqd "
                             "replay` makes records of them");
        return error_set(error, "the checksum of the record's length is wrong%s",
                         reader->number == 1 ? "; is this a TFRecord file?" : "");
    }
    uint64_t length = u64_get(header);
    if (length > MESSAGE_MAX_BYTES)
        return error_set(error, "a length of %" PRIu64 " bytes is beyond protobuf's limit of 2 GiB",
                         length);
    *size = (size_t)length;
    return true;
}

static bool read_record(struct reader *reader, struct record *record, struct error *error)
{
    size_t size = 0;
    if (!read_size(reader, &size, error))
        return false;
    reader->framed_size = FRAMING_HEADER_SIZE + size + FRAMING_FOOTER_SIZE;
    const uint8_t *header = peek(reader, reader->framed_size);
    if (!header)
        return fail_short(reader, "the record", reader->framed_size, error);
    struct slice message = slice_of(header + FRAMING_HEADER_SIZE, size);
    if (framing_checksum(message) != u32_get(message.data + size))
        return error_set(error, "the checksum of the record's data is wrong");
    *record = (struct record){message, reader->number, reader->offset};
    return true;
}

static bool read_line(struct reader *reader, struct record *line, struct error *error)
{
    const uint8_t *start, *end = NULL;
    size_t size = 0;
    while (!end && (start = peek(reader, size + 1))) {
        end = memchr(start + size, '\n', available(reader) - size);
        size = end ? (size_t)(end + 1 - start) : available(reader);
    }
    if (!end && reader->has_fault) {
        *error = reader->fault;
        return false;
    }
    reader->framed_size = size;
    *line = (struct record){slice_of(peek(reader, size), size), reader->number, reader->offset};
    return true;
}

enum read_result reader_next(struct reader *reader, struct record *record, struct error *error)
{
    reader->plain_used += reader->framed_size;
    reader->offset += reader->framed_size;
    reader->framed_size = 0;
    if (!peek(reader, 1) && !reader->has_fault)
        return READ_END;
    reader->number++;
    if (reader->is_by_lines ? read_line(reader, record, error) : read_record(reader, record, error))
        return READ_RECORD;
    reader_locate_error(reader, error);
    return READ_FAILED;
}

enum read_result reader_next_line(struct reader *reader, struct record *line, struct error *error)
{
    reader->is_by_lines = true;
    return reader_next(reader, line, error);
}

static bool locate(const struct reader *reader, uint64_t number, struct error *error)
{
    return error_prefix(error, "%s: %s %" PRIu64 " at offset %" PRIu64 "%s", reader->source.name,
                        reader->is_by_lines ? "line" : "record", number, reader->offset,
                        reader->decompressor ? " (after decompression)" : "");
}

bool reader_locate_error(const struct reader *reader, struct error *error)
{
    return locate(reader, reader->number, error);
}

bool reader_check_count(const struct reader *reader, uint64_t listed, struct error *error)
{
    if (reader->number >= listed)
        return true;
    error_set(error,
              "the file is cut short: it has %" PRIu64 " of the %" PRIu64
              " records that the manifest lists",
              reader->number, listed);
    return locate(reader, reader->number + 1, error);
}

struct reader_totals reader_totals(const struct reader *reader)
{
    return (struct reader_totals){
        .bytes = reader->file_offset,
        .crc = reader->file_crc,
        .gzip_members = reader->decompressor ? decompressor_gzip_members(reader->decompressor) : 0,
    };
}
