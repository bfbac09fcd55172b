/* A reader of the log. It belongs to one thread, and opens files as it comes to them. */
#pragma once

#include "wal/segment.h"

struct wal_reader {
    /* The caller sets these, and zeroes the rest. */
    struct wal_dir dir;
    uint64_t position; /* where the next frame starts, or the end */

    struct file segment; /* closed if no segment holds `position` */
    uint64_t segment_start;
    struct buffer window; /* the segment's bytes from the position `window_start` on */
    uint64_t window_start;

    struct slice frame; /* the last one read, in the window */
    const uint8_t *next_size;
    const uint8_t *next_entry;
    size_t entries_left;
};

/* Reads the next frame, which must start before the durable `end`. */
bool wal_reader_next_frame(struct wal_reader *reader, uint64_t end, struct error *error);
/* The frame's next entry, valid until the next frame is read. False after the last. */
bool wal_reader_next_entry(struct wal_reader *reader, struct slice *entry);
/* Frees what the reader holds, but not the struct. */
void wal_reader_close(struct wal_reader *reader);

/* The rest is for a log that may be torn or damaged: the writer's start, and salvage. */

/* Reads the frame at the position if a whole one is there, and says whether it was. */
bool wal_reader_try_frame(struct wal_reader *reader, uint64_t end, bool *found,
                          struct error *error);

/* After a frame was not found: the next position at which one was begun, or SEGMENT_NONE. */
bool wal_reader_search(struct wal_reader *reader, uint64_t *later, struct error *error);

/* Fails with ERROR_DAMAGE, naming the file and offset of the position. */
bool wal_reader_damaged(const struct wal_reader *reader, const char *how, struct error *error);
