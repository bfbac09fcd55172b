#include "output/ledger.h"

#include "util/alloc.h"
#include "util/blocks.h"

static const struct block_format format = {{'s', 'e', 'q', 'd', '-', 'l', 'd', 'g'}, 1};

void ledger_init(struct ledger *ledger)
{
    *ledger = (struct ledger){0};
    list_init(&ledger->temp_files);
}

void ledger_release(struct ledger *ledger)
{
    while (!list_is_empty(&ledger->temp_files))
        temp_file_free(CONTAINER_OF(ledger->temp_files.next, struct temp_file, link));
}

struct temp_file *ledger_add_file(struct ledger *ledger, const char *stream)
{
    struct temp_file *temp_file = alloc_zeroed(1, sizeof *temp_file);
    list_append(&ledger->temp_files, &temp_file->link);
    temp_file->number = ledger->next_number++;
    temp_file->stream = alloc_text(stream);
    return temp_file;
}

static void add_temp_file(struct buffer *to, const struct temp_file *temp_file)
{
    assert(temp_file->unwritten.size == 0 && !temp_file->is_unsynced);
    buffer_add_varint(to, temp_file->number);
    buffer_add_sized(to, slice_of_text(temp_file->stream));
    buffer_add_sized(to, slice_of_text(temp_file->stem ? temp_file->stem : ""));
    buffer_add_sized(to, slice_of_text(temp_file->name ? temp_file->name : ""));
    buffer_add_varint(to, temp_file->version);
    buffer_add_varint(to, temp_file->size);
    buffer_add_varint(to, temp_file->crc);
    buffer_add_varint(to, temp_file->packing.compression);
    buffer_add_varint(to, temp_file->packing.raw_bytes);
    buffer_add_varint(to, temp_file->packing.gzip_crc);
    buffer_add_varint(to, temp_file->records);
    buffer_add_varint(to, temp_file->steps);
}

static char *text_of(struct slice text)
{
    return alloc_format("%.*s", SLICE_PRINTF(text));
}

static struct temp_file *take_temp_file(struct cursor *from)
{
    struct temp_file *temp_file = alloc_zeroed(1, sizeof *temp_file);
    temp_file->number = cursor_varint(from);
    temp_file->stream = text_of(cursor_sized(from));
    temp_file->stem = text_of(cursor_sized(from));
    struct slice name = cursor_sized(from);
    temp_file->name = name.size > 0 ? text_of(name) : NULL;
    temp_file->version = cursor_varint(from);
    temp_file->size = cursor_varint(from);
    temp_file->crc = (uint32_t)cursor_varint(from);
    uint64_t compression = cursor_varint(from);
    if (compression > COMPRESSION_ZSTD)
        cursor_fail(from);
    temp_file->packing.compression = (enum compression)compression;
    temp_file->packing.raw_bytes = cursor_varint(from);
    temp_file->packing.gzip_crc = (uint32_t)cursor_varint(from);
    temp_file->records = cursor_varint(from);
    temp_file->steps = cursor_varint(from);
    return temp_file;
}

bool ledger_load(struct ledger *ledger, const char *path, struct error *error)
{
    struct block_reader reader;
    block_reader_start(&reader, path, &format, error);
    block_reader_next(&reader);
    ledger->sequences = cursor_varint(&reader.item);
    ledger->log_position = cursor_varint(&reader.item);
    ledger->emptied_position = cursor_varint(&reader.item);
    ledger->next_number = cursor_varint(&reader.item);
    ledger->serial_us = (int64_t)cursor_varint(&reader.item);
    while (block_reader_next(&reader))
        list_append(&ledger->temp_files, &take_temp_file(&reader.item)->link);
    if (block_reader_finish(&reader))
        return true;
    return error_is_missing_file(error) &&
           error_of_kind(error, ERROR_DAMAGE, "%s is missing", path);
}

bool ledger_save(const struct ledger *ledger, const char *path, struct error *error)
{
    struct block_writer writer;
    block_writer_start(&writer, path, &format, error);
    struct buffer *head = block_writer_next(&writer);
    buffer_add_varint(head, ledger->sequences);
    buffer_add_varint(head, ledger->log_position);
    buffer_add_varint(head, ledger->emptied_position);
    buffer_add_varint(head, ledger->next_number);
    buffer_add_varint(head, (uint64_t)ledger->serial_us);
    LIST_EACH (link, &ledger->temp_files)
        add_temp_file(block_writer_next(&writer), CONTAINER_OF(link, struct temp_file, link));
    return block_writer_finish(&writer);
}
