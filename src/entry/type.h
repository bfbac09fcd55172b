/* The types of entry. Their numbers are stored. */
#pragma once

#include "util/wire.h"

enum entry_type {
    ENTRY_TICK = 1,
    ENTRY_SETTINGS = 2,
    ENTRY_BATCH = 3,
    ENTRY_FLUSH = 4,
    ENTRY_EOF = 5, /* only an import makes it, so it is in no log */
    ENTRY_NODE_SETTINGS = 6,
    ENTRY_STREAM_FLUSH = 7,
    ENTRY_RULES = 8,
    ENTRY_ERASE = 9,
    ENTRY_BUNDLE = 10,
    ENTRY_SERVED = 11,
};

enum batch_flag {
    BATCH_HAS_ID = 1,
    BATCH_HAS_SERIAL = 2,
    BATCH_IS_ARCHIVED = 4,
};

/* Whether it is a batch whose events are also kept as they came. */
static inline bool entry_is_archived(struct slice entry)
{
    struct cursor from = cursor_of(entry);
    if (cursor_varint(&from) != ENTRY_BATCH)
        return false;
    cursor_sized(&from);
    cursor_varint(&from);
    return cursor_varint(&from) & BATCH_IS_ARCHIVED;
}

#define ENTRY_VERSION 2 /* the newest that this seqd knows */

/* The version that a frame needs in order to hold this entry. A frame gets the lowest version that
 * will do, so that an older seqd refuses only the frames that it would misread. */
static inline uint8_t entry_version(struct slice entry)
{
    if (entry.data[0] == ENTRY_RULES && entry.size > 1)
        return entry.data[1];
    if (entry.data[0] == ENTRY_STREAM_FLUSH || entry.data[0] == ENTRY_ERASE ||
        entry.data[0] == ENTRY_BUNDLE || entry.data[0] == ENTRY_SERVED)
        return 2;
    return entry_is_archived(entry) ? 2 : 1;
}
