/* Decompressing a whole body, within a size limit and a reservation. */
#pragma once

#include "util/budget.h"
#include "util/decompress.h"

enum unpack_status {
    UNPACK_DONE,
    UNPACK_UNREADABLE, /* see the error */
    UNPACK_TOO_LARGE,
    UNPACK_NO_MEMORY,
};

/* Fills the empty buffer `to`. Whatever the status, release it with budget_buffer_free(). */
enum unpack_status unpack(enum compression_format format, struct slice packed, size_t max_bytes,
                          struct reservation *reservation, struct buffer *to, struct error *error);
