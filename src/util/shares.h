/* How limits.memory is shared out. Fixed shares keep one use from starving another, and let the
 * sessions decide on cuts from the log alone. */
#pragma once

#include <stdint.h>

/* Open sessions and remembered ids. */
static inline uint64_t share_for_state(uint64_t memory_bytes)
{
    return memory_bytes / 2;
}

/* The ids alone. */
static inline uint64_t share_for_ids(uint64_t memory_bytes)
{
    return memory_bytes / 4;
}

/* Connections, bodies, and batches on their way to the log. */
static inline uint64_t share_for_requests(uint64_t memory_bytes)
{
    return memory_bytes / 8 * 3;
}

/* Records on their way to files. */
static inline uint64_t share_for_output(uint64_t memory_bytes)
{
    return memory_bytes / 16;
}

/* The decoders' tables, in all event loops together. */
static inline uint64_t share_for_decoders(uint64_t memory_bytes)
{
    return memory_bytes / 16;
}

/* The one record that is being written. It is held only for a moment, as is the one frame that is
 * being read, which is why resident size may pass the limit, and stays under 1.5 times it. */
static inline uint64_t share_for_record(uint64_t memory_bytes)
{
    return memory_bytes / 8;
}
