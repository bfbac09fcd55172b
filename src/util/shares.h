/* How limits.memory is shared out. Fixed shares keep one use from starving another, and let the
 * sessions decide on cuts from the log alone. */
#pragma once

#include <stdint.h>

/* Open sessions and remembered ids. */
static inline uint64_t share_for_state(uint64_t memory_bytes)
{
    return memory_bytes / 2;
}

/* Connections, bodies, and batches on their way to the log. */
static inline uint64_t share_for_requests(uint64_t memory_bytes)
{
    return memory_bytes / 8 * 3;
}

/* Records on their way to files. The rest is for the frame and the record being worked on. */
static inline uint64_t share_for_output(uint64_t memory_bytes)
{
    return memory_bytes / 16;
}
