/* Quotas: how limits.memory is divided among its uses.
 *
 * They are fixed fractions, so that one use cannot starve another. It also makes the cutting of
 * sessions depend on the write-ahead log alone, and not on what else used memory at the time.
 *
 * The one record that is being written and the one frame that is being read have no quota here, as
 * they are held only briefly. Because of those two, resident memory may exceed the limit, but stays
 * under 1.5 times it. */
#pragma once

#include <stdint.h>

/* Open sessions and remembered ids, as session/session_rules.h has it. */
static inline uint64_t quota_for_state(uint64_t memory_bytes)
{
    return memory_bytes / 2;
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

/* The table of rate limits. If there is one, it takes this from the decoders. */
static inline uint64_t quota_for_rates(uint64_t memory_bytes)
{
    return memory_bytes / 64;
}
