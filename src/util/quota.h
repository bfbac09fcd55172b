/* Quotas: how limits.memory is divided among its uses.
 *
 * They are fixed fractions, so that one use cannot starve another. It also makes the cutting of
 * sessions depend on the write-ahead log alone, and not on what else used memory at the time. */
#pragma once

#include <stdint.h>

/* Open sessions and remembered ids. */
static inline uint64_t quota_for_state(uint64_t memory_bytes)
{
    return memory_bytes / 2;
}

/* The part of that which the ids may take. */
static inline uint64_t quota_for_ids(uint64_t memory_bytes)
{
    return memory_bytes / 4;
}

/* Connections, bodies, and batches on their way to the write-ahead log. */
static inline uint64_t quota_for_requests(uint64_t memory_bytes)
{
    return memory_bytes / 8 * 3;
}

/* Records on their way to files. */
static inline uint64_t quota_for_output(uint64_t memory_bytes)
{
    return memory_bytes / 16;
}

/* The decoders' tables, in all event loops together. */
static inline uint64_t quota_for_decoders(uint64_t memory_bytes)
{
    return memory_bytes / 16;
}

/* The one record that is being written. It is held only briefly, as is the one frame that is being
 * read. Because of those two, resident memory may exceed the limit, but stays under 1.5 times it.
 */
static inline uint64_t quota_for_record(uint64_t memory_bytes)
{
    return memory_bytes / 8;
}
