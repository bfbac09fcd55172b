#include "util/block_file.h"

#include <inttypes.h>

#include "util/checksum.h"

#define CHUNK_BYTES (512 * KIB)
#define FILE_HEADER_SIZE 16
#define BLOCK_HEADER_SIZE 12

_Static_assert(sizeof(struct block_format) == FILE_HEADER_SIZE - 4,
               "the header is the format and a CRC");

/* The checksum covers the offset too. So a moved block is noticed, and a search beyond damage
 * finds only real headers. */
static uint32_t header_checksum(const uint8_t *header, uint64_t offset)
{
    uint8_t covered[16];
    memcpy(u64_put(covered, offset), header, 8);
    return checksum_add(0, slice_of(covered, sizeof covered));
}

void block_writer_start(struct block_writer *writer, const char *path,
                        const struct block_format *format, struct error *error)
{
    *writer = (struct block_writer){.path = path_format("%s", path), .error = error};
    writer->failed = !file_open_replacement(&writer->temp_file, path, error);
    uint32_t crc = checksum_add(0, slice_of(format, sizeof *format));
    buffer_add(&writer->unwritten, format, sizeof *format);
    buffer_add(&writer->unwritten, &crc, sizeof crc);
}

static void end_item(struct block_writer *writer)
{
    struct buffer *unwritten = &writer->unwritten;
    if (writer->item_start == 0)
        return;
    size_t header_at = writer->item_start - BLOCK_HEADER_SIZE;
    uint8_t *header = unwritten->data + header_at;
    struct slice item =
        slice_between(header + BLOCK_HEADER_SIZE, unwritten->data + unwritten->size);
    assert(item.size <= UINT32_MAX);
    uint8_t *at = u32_put(u32_put(header, (uint32_t)item.size), checksum_add(0, item));
    u32_put(at, header_checksum(header, writer->spool.size + header_at));
}

static void flush(struct block_writer *writer)
{
    struct slice bytes = buffer_slice(&writer->unwritten);
    writer->failed = writer->failed || !spool_add(&writer->spool, &writer->temp_file,
                                                  &writer->staging, bytes, writer->error);
    buffer_reset(&writer->unwritten, 2 * CHUNK_BYTES);
}

struct buffer *block_writer_next(struct block_writer *writer)
{
    struct buffer *unwritten = &writer->unwritten;
    end_item(writer);
    if (unwritten->size >= CHUNK_BYTES)
        flush(writer);
    buffer_commit(unwritten, buffer_reserve(unwritten, BLOCK_HEADER_SIZE) + BLOCK_HEADER_SIZE);
    writer->item_start = unwritten->size;
    return unwritten;
}

bool block_writer_finish(struct block_writer *writer)
{
    block_writer_next(writer);
    end_item(writer);
    flush(writer);
    buffer_free(&writer->unwritten);
    staging_release(&writer->staging);
    writer->failed =
        writer->failed || !spool_flush(&writer->spool, &writer->temp_file, writer->error);
    return writer->temp_file.path && file_install_replacement(&writer->temp_file, writer->path.text,
                                                              !writer->failed, writer->error);
}

static const uint8_t *fail(struct block_reader *reader, const char *how)
{
    error_of_kind(reader->error, ERROR_DAMAGE, "%s is damaged at offset %" PRIu64 ": %s",
                  reader->file.path, reader->offset, how);
    reader->failed = true;
    return NULL;
}

/* Returns `size` bytes from the current offset, or NULL after a failure. */
static const uint8_t *view(struct block_reader *reader, size_t size)
{
    struct buffer *window = &reader->window;
    if (size > reader->size - reader->offset)
        return fail(reader, "it is cut short");
    if (reader->offset + size > reader->window_offset + window->size) {
        size_t wanted = MIN(MAX(size, CHUNK_BYTES), reader->size - reader->offset);
        buffer_reset(window, CHUNK_BYTES);
        reader->window_offset = reader->offset;
        reader->failed = !file_read(&reader->file, reader->offset, wanted, window, reader->error);
        if (reader->failed)
            return NULL;
        if (window->size < size)
            return fail(reader, "it is cut short");
    }
    return window->data + (reader->offset - reader->window_offset);
}

void block_reader_start(struct block_reader *reader, const char *path,
                        const struct block_format *format, struct error *error)
{
    *reader = (struct block_reader){
        .item = cursor_of(slice_of_text("")), .next_offset = FILE_HEADER_SIZE, .error = error};
    reader->failed = !file_open(&reader->file, path, DISK_READ, error) ||
                     !file_size(&reader->file, &reader->size, error);
    const uint8_t *header = reader->failed ? NULL : view(reader, FILE_HEADER_SIZE);
    if (!header)
        return;
    if (memcmp(header, format->magic, sizeof format->magic) != 0 ||
        checksum_add(0, slice_of(header, sizeof *format)) != u32_get(header + 12))
        fail(reader, "its header is wrong");
    else if (u32_get(header + 8) > format->version)
        reader->failed = !error_newer_format(error, path, u32_get(header + 8), format->version);
}

static bool header_is_valid(const uint8_t *header, uint64_t offset)
{
    return u32_get(header + 8) == header_checksum(header, offset);
}

static void read_block(struct block_reader *reader)
{
    reader->offset = reader->next_offset;
    const uint8_t *header = view(reader, BLOCK_HEADER_SIZE);
    if (header && !header_is_valid(header, reader->offset))
        header = fail(reader, "a block's header is wrong");
    size_t size = header ? u32_get(header) : 0;
    if (!header || !(header = view(reader, BLOCK_HEADER_SIZE + size)))
        return;
    struct slice item = slice_of(header + BLOCK_HEADER_SIZE, size);
    if (checksum_add(0, item) != u32_get(header + 4)) {
        fail(reader, "a block's checksum is wrong");
        return;
    }
    reader->item = cursor_of(item);
    reader->next_offset += BLOCK_HEADER_SIZE + size;
    reader->ended = size == 0;
}

bool block_reader_next(struct block_reader *reader)
{
    if (!reader->failed && (reader->item.failed || cursor_left(&reader->item) > 0))
        fail(reader, "a block's content makes no sense");
    reader->item = cursor_of(slice_of_text(""));
    if (!reader->failed && !reader->ended)
        read_block(reader);
    return !reader->failed && !reader->ended;
}

bool block_reader_skip_damage(struct block_reader *reader)
{
    if (!reader->failed || reader->error->kind != ERROR_DAMAGE)
        return false;
    while (++reader->offset + BLOCK_HEADER_SIZE <= reader->size) {
        const uint8_t *header = view(reader, BLOCK_HEADER_SIZE);
        if (!header)
            break;
        if (header_is_valid(header, reader->offset)) {
            reader->next_offset = reader->offset;
            reader->failed = false;
            return true;
        }
    }
    reader->failed = true;
    return false;
}

bool block_reader_finish(struct block_reader *reader)
{
    if (block_reader_next(reader))
        fail(reader, "it goes on past its last item");
    file_close(&reader->file);
    buffer_free(&reader->window);
    return !reader->failed;
}

bool block_file_save(const char *path, const struct block_format *format, const uint64_t *numbers,
                     size_t count, struct error *error)
{
    struct block_writer writer;
    block_writer_start(&writer, path, format, error);
    struct buffer *item = block_writer_next(&writer);
    for (size_t i = 0; i < count; i++)
        buffer_add_varint(item, numbers[i]);
    return block_writer_finish(&writer);
}

bool block_file_load(const char *path, const struct block_format *format, uint64_t *numbers,
                     size_t count, struct error *error)
{
    struct block_reader reader;
    block_reader_start(&reader, path, format, error);
    block_reader_next(&reader);
    for (size_t i = 0; i < count; i++)
        numbers[i] = cursor_varint(&reader.item);
    return block_reader_finish(&reader);
}
