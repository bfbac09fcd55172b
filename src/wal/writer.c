/* The log's writer. Only one frame is ever in flight, so only the last can be torn or unsynced. */
#include "util/alloc.h"
#include "wal/frame.h"
#include "wal/reader.h"

struct wal_writer {
    struct wal_dir dir;
    uint64_t end;
    struct file segment;    /* open only while the writer needs no repair */
    uint64_t segment_start; /* SEGMENT_NONE in a new log */
    /* Older spares are not recycled. The last run may have started afresh with any segment, so a
     * new writer takes it that the last one did. */
    uint64_t spares_from;
    /* The last frame that the start found. It may exist only in the page cache, even marked as
     * clean if a sync failed before the crash, so it is written again before it is believed. */
    struct buffer unproven;

    struct buffer frame_start;
    struct buffer pieces; /* room for a struct iovec for each entry */
};

/* Reads to the last whole frame, and checks that no frame was begun beyond the one after it. */
static bool find_end(struct wal_writer *writer, struct wal_reader *reader, uint64_t known_end,
                     struct error *error)
{
    uint64_t last_frame = reader->position;
    for (bool found = true; found;) {
        uint64_t start = reader->position;
        if (!wal_reader_try_frame(reader, UINT64_MAX, &found, error))
            return false;
        last_frame = found ? start : last_frame;
    }
    uint64_t later;
    if (!wal_reader_search(reader, &later, error))
        return false;
    if (later != SEGMENT_NONE)
        return wal_reader_damaged(reader, "a frame is unreadable, and later ones follow it", error);
    uint64_t size = 0;
    if (reader->segment.path && !file_size(&reader->segment, &size, error))
        return false;
    if (reader->position < known_end || reader->position > reader->segment_start + size)
        return wal_reader_damaged(reader, "the log ends here, but is known to have gone on", error);

    writer->end = reader->position;
    writer->segment_start = reader->segment.path ? reader->segment_start : SEGMENT_NONE;
    writer->spares_from = reader->segment.path ? reader->segment_start : writer->end;
    if (last_frame == writer->end || last_frame < writer->segment_start)
        return true;
    bool found;
    reader->position = last_frame;
    if (!wal_reader_try_frame(reader, UINT64_MAX, &found, error))
        return false;
    if (found)
        buffer_add_slice(&writer->unproven, reader->frame);
    writer->end = reader->position;
    return true;
}

struct wal_writer *wal_writer_open(const struct wal_dir *dir, uint64_t start, uint64_t known_end,
                                   struct error *error)
{
    struct wal_writer *writer = alloc_zeroed(1, sizeof *writer);
    writer->dir = *dir;
    struct wal_reader reader = {.dir = *dir, .position = start};
    bool found = find_end(writer, &reader, known_end, error);
    wal_reader_close(&reader);
    if (found)
        return writer;
    wal_writer_close(writer);
    return NULL;
}

void wal_writer_close(struct wal_writer *writer)
{
    if (!writer)
        return;
    file_close(&writer->segment);
    buffer_free(&writer->unproven);
    buffer_free(&writer->frame_start);
    buffer_free(&writer->pieces);
    free(writer);
}

uint64_t wal_writer_end(const struct wal_writer *writer)
{
    return writer->end;
}

static bool trim_segment(struct wal_writer *writer, struct error *error)
{
    struct file *segment = &writer->segment;
    struct slice unproven = buffer_slice(&writer->unproven);
    uint64_t size = writer->end - writer->segment_start;
    return file_open(segment, segment_path(&writer->dir, writer->segment_start).text, DISK_UPDATE,
                     error) &&
           file_truncate(segment, size, error) &&
           file_write(segment, size - unproven.size, unproven, error) &&
           file_sync(segment, error) && folder_sync(writer->dir.folder, error);
}

bool wal_writer_repair(struct wal_writer *writer, struct error *error)
{
    if (writer->segment.path)
        return true;
    /* A segment that would be empty may not exist yet; either way it can be made anew. */
    bool is_new = writer->segment_start == SEGMENT_NONE || writer->segment_start == writer->end;
    if (is_new)
        writer->segment_start = writer->end;
    struct path path = segment_path(&writer->dir, writer->segment_start);
    if (is_new && !file_open(&writer->segment, path.text, DISK_CREATE, error))
        return false;
    file_close(&writer->segment);
    if (!trim_segment(writer, error)) {
        file_close(&writer->segment);
        return false;
    }
    buffer_free(&writer->unproven);
    return true;
}

bool wal_writer_start_afresh(struct wal_writer *writer, struct error *error)
{
    if (!wal_writer_repair(writer, error))
        return false;
    file_close(&writer->segment);
    writer->segment_start = writer->spares_from = writer->end;
    return wal_writer_repair(writer, error);
}

static bool roll_if_full(struct wal_writer *writer, struct error *error)
{
    if (writer->end - writer->segment_start < writer->dir.segment_bytes)
        return true;
    file_close(&writer->segment);
    writer->segment_start = writer->end;
    return segment_create(&writer->dir, writer->end, writer->spares_from, &writer->segment, error);
}

static bool write_frame(struct wal_writer *writer, uint8_t version, const struct slice *entries,
                        size_t count, uint64_t *size, struct error *error)
{
    struct iovec *pieces = (void *)buffer_reserve(&writer->pieces, (count + 1) * sizeof *pieces);
    writer->frame_start.size = 0;
    *size =
        frame_add_start(&writer->frame_start, writer->dir.id, writer->end, version, entries, count);
    pieces[0] = (struct iovec){writer->frame_start.data, writer->frame_start.size};
    for (size_t i = 0; i < count; i++)
        pieces[i + 1] = (struct iovec){(void *)entries[i].data, entries[i].size};
    return file_write_pieces(&writer->segment, writer->end - writer->segment_start, pieces,
                             count + 1, error);
}

enum append_result wal_writer_append(struct wal_writer *writer, uint8_t version,
                                     const struct slice *entries, size_t count, struct error *error)
{
    assert(writer->segment.path);
    if (!roll_if_full(writer, error))
        return APPEND_REFUSED;

    uint64_t size;
    if (!write_frame(writer, version, entries, count, &size, error)) {
        /* Old bytes in the file could happen to complete the frame, so it has to be cut off. */
        struct error ignored;
        file_close(&writer->segment);
        return wal_writer_repair(writer, &ignored) ? APPEND_REFUSED : APPEND_UNKNOWN;
    }
    if (!file_sync(&writer->segment, error)) {
        file_close(&writer->segment);
        return APPEND_UNKNOWN;
    }
    writer->end += size;
    return APPEND_STORED;
}
