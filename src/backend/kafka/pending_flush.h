/* A flush that has been written to every partition, and waits for their owners to apply it, on
 * whichever nodes they are.
 *
 * It waits as long as some partition that has not reached it makes progress, and gives up when
 * none has made any for a minute. Pure: the caller supplies the time and what the owners have
 * committed. */
#pragma once

#include "backend/submission.h"
#include "util/alloc.h"

#define FLUSH_TIMEOUT_US UINT64_C(60000000)
/* In place of an offset that the broker did not report. Such a flush can only be given up. */
#define UNKNOWN_OFFSET UINT64_MAX

/* What an owner commits. */
struct flush_progress {
    uint64_t offset; /* all before it is applied */
    uint64_t busy_s; /* changes while the offset stands still because files are being published */
};

struct pending_flush {
    struct pending_flush *next;
    struct submission *submission;
    uint64_t until_us;
    struct flush_part {
        uint64_t end_offset; /* that the partition must reach */
        struct flush_progress seen;
    } parts[];
};

/* It is freed with free(). */
static inline struct pending_flush *pending_flush_new(struct submission *submission,
                                                      const uint64_t *end_offsets,
                                                      size_t partition_count, uint64_t now_us)
{
    struct pending_flush *flush =
        alloc_zeroed(1, sizeof *flush + partition_count * sizeof *flush->parts);
    flush->submission = submission;
    flush->until_us = now_us + FLUSH_TIMEOUT_US;
    for (size_t i = 0; i < partition_count; i++)
        flush->parts[i].end_offset = end_offsets[i];
    return flush;
}

/* Returns whether the partition has passed the flush. An owner that fails and replays the same
 * messages again and again makes no progress, so only the furthest offset counts. */
static inline bool pending_flush_note(struct pending_flush *flush, size_t partition,
                                      struct flush_progress progress, uint64_t now_us)
{
    struct flush_part *part = &flush->parts[partition];
    bool has_moved = progress.offset > part->seen.offset || progress.busy_s != part->seen.busy_s;
    if (has_moved && part->seen.offset < part->end_offset && part->end_offset != UNKNOWN_OFFSET)
        flush->until_us = now_us + FLUSH_TIMEOUT_US;
    part->seen = (struct flush_progress){MAX(part->seen.offset, progress.offset), progress.busy_s};
    return part->seen.offset >= part->end_offset;
}
