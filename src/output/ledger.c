#include "output/ledger.h"

#include "output/days.h"
#include "util/alloc.h"
#include "util/block_file.h"

static const struct block_format format = {{'s', 'e', 'q', 'd', '-', 'l', 'd', 'g'}, 2};

void ledger_init(struct ledger *ledger)
{
    *ledger = (struct ledger){.streams.item_size = sizeof(struct link *)};
    list_init(&ledger->temp_files);
}

void ledger_release(struct ledger *ledger)
{
    while (!list_is_empty(&ledger->temp_files))
        temp_file_free(CONTAINER_OF(ledger->temp_files.next, struct temp_file, link));
    for (size_t i = 0; i < ledger->streams.count; i++)
        free(*(struct link **)intern_table_item(&ledger->streams, i));
    intern_table_release(&ledger->streams);
}

const struct link *ledger_files_of(const struct ledger *ledger, struct slice stream)
{
    struct link **files = intern_table_find(&ledger->streams, stream);
    return files ? *files : NULL;
}

const struct link *ledger_files_at(const struct ledger *ledger, size_t number)
{
    return *(struct link **)intern_table_item(&ledger->streams, number);
}

static void append(struct ledger *ledger, struct temp_file *temp)
{
    struct link **files = intern_table_add(&ledger->streams, slice_of_text(temp->stream));
    if (!*files) {
        *files = alloc_bytes(sizeof **files);
        list_init(*files);
    }
    list_append(*files, &temp->in_stream);
    list_append(&ledger->temp_files, &temp->link);
}

struct temp_file *ledger_add_file(struct ledger *ledger, const char *stream)
{
    struct temp_file *temp = alloc_zeroed(1, sizeof *temp);
    temp->number = ledger->next_number++;
    temp->stream = alloc_text(stream);
    append(ledger, temp);
    return temp;
}

static void add_temp_file(struct buffer *to, const struct temp_file *temp)
{
    assert(temp->unwritten.size == 0 && !temp->is_unsynced);
    buffer_add_varint(to, temp->number);
    buffer_add_sized(to, slice_of_text(temp->stream));
    buffer_add_sized(to, slice_of_text(temp->stem ? temp->stem : ""));
    buffer_add_sized(to, slice_of_text(temp->name ? temp->name : ""));
    buffer_add_varint(to, temp->version);
    buffer_add_varint(to, temp->size);
    buffer_add_varint(to, temp->crc);
    buffer_add_varint(to, temp->compressed.compression);
    buffer_add_varint(to, temp->compressed.raw_bytes);
    buffer_add_varint(to, temp->compressed.gzip_crc);
    buffer_add_varint(to, temp->records);
    buffer_add_varint(to, temp->steps);
}

static struct temp_file *take_temp_file(struct cursor *from)
{
    struct temp_file *temp = alloc_zeroed(1, sizeof *temp);
    temp->number = cursor_varint(from);
    temp->stream = alloc_text_of(cursor_sized(from));
    temp->stem = alloc_text_of(cursor_sized(from));
    temp->day = day_of_path(temp->stem);
    struct slice name = cursor_sized(from);
    temp->name = name.size > 0 ? alloc_text_of(name) : NULL;
    temp->version = cursor_varint(from);
    temp->size = cursor_varint(from);
    temp->crc = (uint32_t)cursor_varint(from);
    uint64_t compression = cursor_varint(from);
    if (compression > COMPRESSION_ZSTD)
        cursor_fail(from);
    temp->compressed.compression = (enum compression)compression;
    temp->compressed.raw_bytes = cursor_varint(from);
    temp->compressed.gzip_crc = (uint32_t)cursor_varint(from);
    temp->records = cursor_varint(from);
    temp->steps = cursor_varint(from);
    return temp;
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
        append(ledger, take_temp_file(&reader.item));
    if (block_reader_finish(&reader))
        return true;
    return error_is_missing_file(error) &&
           error_of_kind(error, ERROR_DAMAGE, "%s is missing", path);
}

/* Version 2 has the same layout. It keeps 0.1.0 from finishing a file of the archive as records. */
static struct block_format format_for(const struct ledger *ledger)
{
    struct block_format needed = format;
    needed.version = 1;
    LEDGER_EACH (temp, ledger) {
        if (temp_file_is_archive(temp))
            needed.version = 2;
    }
    return needed;
}

bool ledger_save(const struct ledger *ledger, const char *path, struct error *error)
{
    struct block_writer writer;
    struct block_format needed = format_for(ledger);
    block_writer_start(&writer, path, &needed, error);
    struct buffer *head = block_writer_next(&writer);
    buffer_add_varint(head, ledger->sequences);
    buffer_add_varint(head, ledger->log_position);
    buffer_add_varint(head, ledger->emptied_position);
    buffer_add_varint(head, ledger->next_number);
    buffer_add_varint(head, (uint64_t)ledger->serial_us);
    LEDGER_EACH (temp, ledger)
        add_temp_file(block_writer_next(&writer), temp);
    return block_writer_finish(&writer);
}
