/* Frames: one group commit each. docs/storage.md has the layout.
 *
 * The head carries the frame's own position, so the old frames in a recycled file are plainly not
 * part of the log, and so a good frame can be recognised beyond a bad one. */
#pragma once

#include "util/buffer.h"

#define FRAME_HEAD_SIZE 28
/* The newest that can be read. Versions differ only in the entries that they may hold. */
#define FRAME_VERSION 2

struct frame_head {
    uint8_t version;
    uint32_t entry_count;
    uint32_t body_size; /* the entries' sizes, 4 bytes each, and then the entries */
    uint32_t body_crc;
};

/* Adds what precedes the entries themselves, and returns the size of the whole frame. */
uint64_t frame_add_start(struct buffer *to, uint64_t log_id, uint64_t position, uint8_t version,
                         const struct slice *entries, size_t count);

/* Whether these FRAME_HEAD_SIZE bytes are the head that this log wrote at this position. */
bool frame_parse_head(const uint8_t *bytes, uint64_t log_id, uint64_t position,
                      struct frame_head *head);
bool frame_body_is_whole(const struct frame_head *head, const uint8_t *body);
