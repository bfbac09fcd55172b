/* Rewriting: copies a file without the keys' records or lines. The others keep their bytes and
 * their order, and the copy has the original's compression and permissions. */
#pragma once

#include "tools/erase/sieve.h"

struct time_range {
    int64_t first_us;
    int64_t last_us; /* less than `first_us` if it is empty */
};

struct rewrite_paths {
    const char *from;
    const char *to;
    const char *index_from; /* both are NULL if it has no index */
    const char *index_to;
};

struct rewrite {
    /* The caller sets these, and zeroes the rest. */
    enum content content;
    /* The manifest's range, if it has one, and the feature that it is most likely of, or NULL. */
    bool has_times;
    struct time_range times; /* becomes that of the copy */
    const char *order_by;

    struct sieve_counts counts;
    uint64_t bytes; /* of the copy */
    uint32_t crc;
};

/* Leaves the copy and its index synced. After a failure, the caller removes them. */
bool rewrite_file(struct rewrite *rewrite, const struct rewrite_paths *paths,
                  struct erase_keys *keys, struct error *error);
