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
};

#define ENTRY_VERSION 2 /* the newest that this seqd knows */

/* The version that a frame needs in order to hold this entry. A frame gets the lowest version that
 * will do, so that an older seqd refuses only the frames that it would misread. */
static inline uint8_t entry_version(struct slice entry)
{
    if (entry.data[0] == ENTRY_RULES && entry.size > 1)
        return entry.data[1];
    return entry.data[0] == ENTRY_STREAM_FLUSH ? 2 : 1;
}
