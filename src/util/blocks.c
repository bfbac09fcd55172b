#include "util/blocks.h"

#include <inttypes.h>

#include "util/checksum.h"

#define BLOCK_TARGET (256 * KIB)
#define BLOCK_HEAD_SIZE 8
#define FILE_HEAD_SIZE 16

_Static_assert(sizeof(struct block_format) == FILE_HEAD_SIZE - 4,
               "the head is the format and a CRC");

static void write_bytes(struct block_writer *writer, struct slice head, struct slice body)
{
    struct iovec pieces[] = {{(void *)head.data, head.size}, {(void *)body.data, body.size}};
    writer->failed = writer->failed ||
                     !file_write_pieces(&writer->draft, writer->size, pieces, 2, writer->error);
    writer->size += head.size + body.size;
}

/* Each checksum continues the one before, so a block cannot be dropped or moved unnoticed. */
static void write_block(struct block_writer *writer)
{
    uint8_t head[BLOCK_HEAD_SIZE];
    struct slice body = buffer_slice(&writer->block);
    u32_put(head, (uint32_t)body.size);
    writer->crc = checksum_add(checksum_add(writer->crc, slice_of(head, 4)), body);
    u32_put(head + 4, writer->crc);
    write_bytes(writer, slice_of(head, sizeof head), body);
    buffer_reset(&writer->block, 2 * BLOCK_TARGET);
}

void block_writer_start(struct block_writer *writer, const char *path,
                        const struct block_format *format, struct error *error)
{
    *writer = (struct block_writer){.path = path_format("%s", path), .error = error};
    writer->failed = !file_open_draft(&writer->draft, path, error);
    writer->crc = checksum_add(0, slice_of(format, sizeof *format));
    write_bytes(writer, slice_of(format, sizeof *format), slice_of(&writer->crc, 4));
}

void block_writer_end_item(struct block_writer *writer)
{
    if (writer->block.size < BLOCK_TARGET)
        return;
    uint64_t start = writer->size;
    write_block(writer);
    if (!writer->failed)
        file_start_writeback(&writer->draft, start, writer->size);
}

bool block_writer_finish(struct block_writer *writer)
{
    if (writer->block.size > 0)
        write_block(writer);
    write_block(writer);
    buffer_free(&writer->block);
    return writer->draft.path &&
           file_install_draft(&writer->draft, writer->path.text, !writer->failed, writer->error);
}

static bool damaged(struct block_reader *reader, const char *how)
{
    return error_of_kind(reader->error, ERROR_DAMAGE, "%s is damaged at offset %" PRIu64 ": %s",
                         reader->file.path, reader->block_offset, how);
}

static bool read_next(struct block_reader *reader, size_t size)
{
    buffer_reset(&reader->block, 2 * BLOCK_TARGET);
    if (size <= reader->size - reader->next_offset &&
        !file_read(&reader->file, reader->next_offset, size, &reader->block, reader->error))
        return false;
    reader->next_offset += reader->block.size;
    return reader->block.size == size || damaged(reader, "it is cut short");
}

static bool read_file_head(struct block_reader *reader, const struct block_format *format)
{
    if (!read_next(reader, FILE_HEAD_SIZE))
        return false;
    const uint8_t *head = reader->block.data;
    reader->crc = checksum_add(0, slice_of(head, sizeof *format));
    if (memcmp(head, format->magic, sizeof format->magic) != 0 || reader->crc != u32_get(head + 12))
        return damaged(reader, "its header is wrong");
    if (u32_get(head + 8) > format->version)
        return error_of_kind(
            reader->error, ERROR_VERSION,
            "%s has format version %u, and this seqd reads up to %u: run the newer "
            "seqd that wrote it",
            reader->file.path, u32_get(head + 8), format->version);
    return true;
}

void block_reader_start(struct block_reader *reader, const char *path,
                        const struct block_format *format, struct error *error)
{
    *reader = (struct block_reader){.items = cursor_of(slice_of_text("")), .error = error};
    reader->failed = !file_open(&reader->file, path, DISK_READ, error) ||
                     !file_size(&reader->file, &reader->size, error) ||
                     !read_file_head(reader, format);
}

static bool read_block(struct block_reader *reader)
{
    reader->items = cursor_of(slice_of_text(""));
    reader->block_offset = reader->next_offset;
    if (!read_next(reader, BLOCK_HEAD_SIZE))
        return false;
    uint32_t size = u32_get(reader->block.data);
    uint32_t expected = u32_get(reader->block.data + 4);
    reader->crc = checksum_add(reader->crc, slice_of(reader->block.data, 4));
    if (!read_next(reader, size))
        return false;
    reader->crc = checksum_add(reader->crc, buffer_slice(&reader->block));
    if (reader->crc != expected)
        return damaged(reader, "a block's checksum is wrong");
    reader->items = cursor_of(buffer_slice(&reader->block));
    reader->ended = size == 0;
    return true;
}

bool block_reader_has_item(struct block_reader *reader)
{
    if (reader->failed || reader->ended || reader->items.failed)
        return false;
    if (cursor_left(&reader->items) == 0)
        reader->failed = !read_block(reader);
    return cursor_left(&reader->items) > 0;
}

bool block_reader_finish(struct block_reader *reader)
{
    bool is_unread = block_reader_has_item(reader);
    if (!reader->failed && (is_unread || reader->items.failed))
        reader->failed = !damaged(reader, "a block's content makes no sense");
    file_close(&reader->file);
    buffer_free(&reader->block);
    return !reader->failed;
}
