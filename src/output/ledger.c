#include "output/ledger.h"

#include "util/alloc.h"
#include "util/blocks.h"

static const struct block_format format = {{'s', 'e', 'q', 'd', '-', 'l', 'd', 'g'}, 1};

void ledger_init(struct ledger *ledger)
{
    *ledger = (struct ledger){0};
    list_init(&ledger->drafts);
}

void ledger_release(struct ledger *ledger)
{
    while (!list_is_empty(&ledger->drafts))
        draft_free(CONTAINER_OF(ledger->drafts.next, struct draft, link));
}

struct draft *ledger_add_draft(struct ledger *ledger, const char *stream)
{
    struct draft *draft = alloc_zeroed(1, sizeof *draft);
    list_append(&ledger->drafts, &draft->link);
    draft->number = ledger->next_number++;
    draft->stream = alloc_text(stream);
    return draft;
}

static void add_draft(struct buffer *to, const struct draft *draft)
{
    assert(draft->unwritten.size == 0 && !draft->is_unsynced);
    buffer_add_varint(to, draft->number);
    buffer_add_sized(to, slice_of_text(draft->stream));
    buffer_add_sized(to, slice_of_text(draft->stem ? draft->stem : ""));
    buffer_add_sized(to, slice_of_text(draft->name ? draft->name : ""));
    buffer_add_varint(to, draft->version);
    buffer_add_varint(to, draft->size);
    buffer_add_varint(to, draft->crc);
    buffer_add_varint(to, draft->packing.compression);
    buffer_add_varint(to, draft->packing.raw_bytes);
    buffer_add_varint(to, draft->packing.gzip_crc);
    buffer_add_varint(to, draft->records);
    buffer_add_varint(to, draft->steps);
}

static char *text_of(struct slice text)
{
    return alloc_format("%.*s", SLICE_PRINTF(text));
}

static struct draft *take_draft(struct cursor *from)
{
    struct draft *draft = alloc_zeroed(1, sizeof *draft);
    draft->number = cursor_varint(from);
    draft->stream = text_of(cursor_sized(from));
    draft->stem = text_of(cursor_sized(from));
    struct slice name = cursor_sized(from);
    draft->name = name.size > 0 ? text_of(name) : NULL;
    draft->version = cursor_varint(from);
    draft->size = cursor_varint(from);
    draft->crc = (uint32_t)cursor_varint(from);
    uint64_t compression = cursor_varint(from);
    if (compression > COMPRESSION_ZSTD)
        cursor_fail(from);
    draft->packing.compression = (enum compression)compression;
    draft->packing.raw_bytes = cursor_varint(from);
    draft->packing.gzip_crc = (uint32_t)cursor_varint(from);
    draft->records = cursor_varint(from);
    draft->steps = cursor_varint(from);
    return draft;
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
        list_append(&ledger->drafts, &take_draft(&reader.item)->link);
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
    LIST_EACH (link, &ledger->drafts)
        add_draft(block_writer_next(&writer), CONTAINER_OF(link, struct draft, link));
    return block_writer_finish(&writer);
}
