#include "backend/kafka/fingerprint.h"

#include <xxhash.h>

#include "util/block_file.h"

static const struct block_format format = {{'s', 'e', 'q', 'd', '-', 'f', 'p', 'r'}, 1};

uint64_t fingerprint_hash(struct slice message)
{
    return XXH3_64bits(message.data, message.size);
}

bool fingerprint_save(const struct fingerprint *fingerprint, const char *path, struct error *error)
{
    struct block_writer writer;
    block_writer_start(&writer, path, &format, error);
    struct buffer *item = block_writer_next(&writer);
    buffer_add_varint(item, fingerprint->position);
    buffer_add_varint(item, fingerprint->offset);
    buffer_add_varint(item, (uint64_t)fingerprint->time_ms);
    buffer_add_varint(item, fingerprint->hash);
    return block_writer_finish(&writer);
}

bool fingerprint_load(struct fingerprint *fingerprint, const char *path, struct error *error)
{
    struct block_reader reader;
    block_reader_start(&reader, path, &format, error);
    block_reader_next(&reader);
    fingerprint->position = cursor_varint(&reader.item);
    fingerprint->offset = cursor_varint(&reader.item);
    fingerprint->time_ms = (int64_t)cursor_varint(&reader.item);
    fingerprint->hash = cursor_varint(&reader.item);
    if (block_reader_finish(&reader))
        return true;
    *fingerprint = (struct fingerprint){0};
    return error_is_missing_file(error);
}
