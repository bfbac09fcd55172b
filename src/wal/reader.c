#include "wal/reader.h"

#include <inttypes.h>

#include "util/wire.h"
#include "wal/frame.h"

/* Small enough to stay in the cache until its events have been applied. */
#define WINDOW_BYTES (256 * KIB)

void wal_reader_close(struct wal_reader *reader)
{
    file_close(&reader->segment);
    buffer_free(&reader->window);
}

/* Points `*bytes` at `size` bytes from `position` on, or at NULL if the segment ends first. It
 * reads ahead, but never past `end`, where the writer may be at work. */
static bool view(struct wal_reader *reader, uint64_t position, size_t size, uint64_t end,
                 const uint8_t **bytes, struct error *error)
{
    struct buffer *window = &reader->window;
    uint64_t window_end = reader->window_start + window->size;
    if (position < reader->window_start || position + size > window_end) {
        size_t kept = 0;
        if (position >= reader->window_start && position < window_end) {
            kept = window_end - position;
            memmove(window->data, window->data + window->size - kept, kept);
        }
        window->size = kept;
        reader->window_start = position;
        size_t wanted = MAX(size, WINDOW_BYTES);
        if (window->capacity < wanted || window->capacity > 16 * wanted)
            buffer_set_capacity(window, wanted);
        wanted = MIN(wanted, end - position);
        if (wanted > kept && !file_read(&reader->segment, position + kept - reader->segment_start,
                                        wanted - kept, window, error))
            return false;
    }
    bool is_there = position + size <= reader->window_start + window->size;
    *bytes = is_there ? window->data + (position - reader->window_start) : NULL;
    return true;
}

static bool try_in_segment(struct wal_reader *reader, uint64_t end, bool *found,
                           struct error *error)
{
    const uint8_t *bytes;
    struct frame_head head;
    if (!view(reader, reader->position, FRAME_HEAD_SIZE, end, &bytes, error))
        return false;
    if (!bytes || !frame_parse_head(bytes, reader->dir.id, reader->position, &head))
        return true;
    if (head.version > FRAME_VERSION)
        return error_newer_format(error, reader->segment.path, head.version, FRAME_VERSION);

    size_t size = FRAME_HEAD_SIZE + (size_t)head.body_size;
    /* A damaged head may give any size, so check it against the file before allocating. */
    uint64_t segment_size = UINT64_MAX;
    if (size > WINDOW_BYTES && !file_size(&reader->segment, &segment_size, error))
        return false;
    if (reader->position - reader->segment_start + size > segment_size)
        return true;
    if (!view(reader, reader->position, size, end, &bytes, error))
        return false;
    if (!bytes || !frame_body_is_whole(&head, bytes + FRAME_HEAD_SIZE))
        return true;
    reader->frame = slice_of(bytes, size);
    reader->entries_left = head.entry_count;
    reader->next_size = bytes + FRAME_HEAD_SIZE;
    reader->next_entry = reader->next_size + 4 * reader->entries_left;
    reader->position += size;
    *found = true;
    return true;
}

bool wal_reader_try_frame(struct wal_reader *reader, uint64_t end, bool *found, struct error *error)
{
    *found = false;
    reader->entries_left = 0;
    if (reader->segment.path && !try_in_segment(reader, end, found, error))
        return false;
    if (*found)
        return true;

    uint64_t holder;
    uint64_t next;
    if (!segment_find(&reader->dir, reader->position, &holder, &next, error))
        return false;
    if (holder == SEGMENT_NONE || (reader->segment.path && holder == reader->segment_start))
        return true;
    file_close(&reader->segment);
    reader->segment_start = holder;
    reader->window.size = 0;
    return file_open(&reader->segment, segment_path(&reader->dir, holder).text, DISK_READ, error) &&
           try_in_segment(reader, end, found, error);
}

bool wal_reader_next_frame(struct wal_reader *reader, uint64_t end, struct error *error)
{
    bool found;
    assert(reader->position < end);
    return wal_reader_try_frame(reader, end, &found, error) &&
           (found || wal_reader_damaged(reader, "a frame that was synced cannot be read", error));
}

bool wal_reader_next_entry(struct wal_reader *reader, struct slice *entry)
{
    if (reader->entries_left == 0)
        return false;
    *entry = slice_of(reader->next_entry, u32_get(reader->next_size));
    reader->entries_left--;
    reader->next_size += 4;
    reader->next_entry += entry->size;
    return true;
}

bool wal_reader_search(struct wal_reader *reader, uint64_t *later, struct error *error)
{
    uint64_t holder;
    if (!segment_find(&reader->dir, reader->position, &holder, later, error))
        return false;
    for (uint64_t at = reader->position + 1; reader->segment.path && at < *later; at++) {
        const uint8_t *bytes;
        struct frame_head head;
        if (!view(reader, at, FRAME_HEAD_SIZE, UINT64_MAX, &bytes, error))
            return false;
        if (!bytes)
            break;
        if (frame_parse_head(bytes, reader->dir.id, at, &head))
            *later = at;
    }
    return true;
}

bool wal_reader_damaged(const struct wal_reader *reader, const char *how, struct error *error)
{
    if (!reader->segment.path)
        return error_of_kind(error, ERROR_DAMAGE,
                             "%s is damaged: the file that holds position %" PRIu64 " is missing",
                             reader->dir.folder, reader->position);
    return error_of_kind(error, ERROR_DAMAGE, "%s is damaged at offset %" PRIu64 ": %s",
                         reader->segment.path, reader->position - reader->segment_start, how);
}
