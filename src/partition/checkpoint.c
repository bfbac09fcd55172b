#include "partition/checkpoint.h"

#include "session/dump.h"
#include "session/session_rules.h"

/* The file's version is that of the rules by which its sessions were cut, and at least 2 if it has
 * a source's offsets. */
static struct block_format format_of(const struct session_rules *rules, bool has_offsets)
{
    return (struct block_format){{'s', 'e', 'q', 'd', '-', 'c', 'k', 'p'},
                                 MAX(rules->version, has_offsets ? 2 : 1)};
}

/* The first byte of the head item. Salvage cannot do without the head, so it is stored twice, first
 * and last in the file. The items of the dump start with other bytes. */
#define ITEM_HEAD 0

static struct buffer *next_block(void *writer)
{
    return block_writer_next(writer);
}

static void save_head(struct buffer *to, const struct checkpoint *checkpoint,
                      const struct sessions *sessions)
{
    buffer_add_byte(to, ITEM_HEAD);
    buffer_add_varint(to, checkpoint->position);
    buffer_add_varint(to, checkpoint->offset);
    buffer_add_varint(to, checkpoint->sequences);
    dump_save_head(sessions, to);
}

bool checkpoint_save(const char *path, struct checkpoint *checkpoint, struct sessions *sessions,
                     struct error *error)
{
    struct block_format format =
        format_of(sessions_rules(sessions), sessions_offsets(sessions)->first != NULL);
    struct block_writer writer;
    block_writer_start(&writer, path, &format, error);
    save_head(block_writer_next(&writer), checkpoint, sessions);
    dump_save_rest(sessions, next_block, &writer);
    save_head(block_writer_next(&writer), checkpoint, sessions);
    bool is_saved = block_writer_finish(&writer);
    checkpoint->size = writer.spool.size;
    return is_saved;
}

static bool restore_head(struct cursor *from, struct checkpoint *checkpoint,
                         struct sessions *sessions, struct error *error)
{
    if (cursor_varint(from) != ITEM_HEAD)
        cursor_fail(from);
    checkpoint->position = cursor_varint(from);
    checkpoint->offset = cursor_varint(from);
    checkpoint->sequences = cursor_varint(from);
    return !sessions || dump_restore_head(sessions, from, error);
}

static void restore_item(struct cursor *from, struct sessions *sessions)
{
    if (sessions && *from->at != ITEM_HEAD)
        dump_restore_item(sessions, from);
    else
        from->at = from->end;
}

bool checkpoint_load(const char *path, struct checkpoint *checkpoint, struct sessions *sessions,
                     struct error *error)
{
    struct block_format format = format_of(session_rules_newest(), true);
    struct block_reader reader;
    struct error unreadable;
    *checkpoint = (struct checkpoint){0};
    block_reader_start(&reader, path, &format, error);
    checkpoint->size = reader.size;
    block_reader_next(&reader);
    bool has_head = restore_head(&reader.item, checkpoint, sessions, &unreadable);
    reader.item.at = reader.item.end;
    while (has_head && block_reader_next(&reader))
        restore_item(&reader.item, sessions);
    if (sessions)
        dump_restore_finish(sessions);

    bool is_whole = block_reader_finish(&reader) || error_is_missing_file(error);
    if (!has_head)
        *error = unreadable;
    return has_head && is_whole;
}

/* The next whole item, whatever lies before it. */
static bool next_whole_item(struct block_reader *reader, size_t *lost_bytes)
{
    reader->item = cursor_of(slice_of_text(""));
    while (!block_reader_next(reader)) {
        uint64_t damage_at = reader->offset;
        if (!reader->failed)
            return false;
        bool goes_on = block_reader_skip_damage(reader);
        *lost_bytes += (goes_on ? reader->offset : reader->size) - damage_at;
        if (!goes_on)
            return false;
    }
    return true;
}

static bool finish_salvage(struct block_reader *reader, const struct error *error)
{
    reader->ended = true;
    reader->item = cursor_of(slice_of_text(""));
    return block_reader_finish(reader) || error->kind == ERROR_DAMAGE ||
           error_is_missing_file(error);
}

bool checkpoint_salvage(const char *path, struct checkpoint *checkpoint, struct sessions *sessions,
                        size_t *lost_bytes, struct error *error)
{
    struct block_format format = format_of(session_rules_newest(), true);
    struct block_reader reader;
    struct error unreadable;
    block_reader_start(&reader, path, &format, error);
    *checkpoint = (struct checkpoint){.size = reader.size};
    *lost_bytes = 0;
    bool has_head = false;
    while (!has_head && next_whole_item(&reader, lost_bytes))
        has_head = *reader.item.at == ITEM_HEAD &&
                   restore_head(&reader.item, checkpoint, sessions, &unreadable);
    if (!finish_salvage(&reader, error))
        return false;
    *lost_bytes = has_head ? 0 : checkpoint->size;
    if (!has_head)
        return true;

    block_reader_start(&reader, path, &format, error);
    while (next_whole_item(&reader, lost_bytes))
        restore_item(&reader.item, sessions);
    dump_restore_finish(sessions);
    return finish_salvage(&reader, error);
}
