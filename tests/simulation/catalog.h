/* The catalog: what _meta should say of the files that the consumer has seen, and what it does say.
 *
 * Either may be seen first, or taken away, so both are kept as lines and matched afterwards. */
#pragma once

#include "record/example.h"
#include "scenario.h"

struct catalog {
    ARRAY(char *) expected;
    ARRAY(char *) found;
};

/* A record file, as its reader found it. */
struct listing {
    const char *path; /* within output_dir */
    struct slice bytes;
    uint64_t records;
    uint64_t steps;
    uint64_t version;
    struct buffer index;
};

static inline bool is_served(const char *path)
{
    return slice_starts_with(slice_of_text(path), "_served/");
}

void catalog_release(struct catalog *catalog);

/* Counts a record of `size` bytes with its framing, and checks that it is in the right split. */
void listing_add(struct listing *listing, const struct scenario *scenario,
                 const struct example *example, uint64_t offset, uint64_t size);

/* Releases the listing. */
void catalog_expect(struct catalog *catalog, struct listing *listing);
/* A file under _meta, seen for the first time. */
void catalog_find(struct catalog *catalog, const char *path, struct slice bytes);

/* Each file has exactly one manifest line and, if it has uncompressed records, one index; there are
 * no others. */
void catalog_check(struct catalog *catalog);
