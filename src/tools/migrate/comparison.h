/* A comparison: whether two sets of files hold the same records, in any layout and order.
 *
 * A record matches one of the other set that has the same key and values. Unmatched records with
 * the same key are paired in the order of reading, and each pair is one difference. So is each
 * record that is left without a pair. If a set has no keys at all, keys are ignored in both.
 *
 * The first pass keeps a 24-byte digest of each record, and sorts and merges the digests. A second
 * pass reads again only the few records whose differences are shown. */
#pragma once

#include "schema/stream.h"
#include "util/files.h"

#define COMPARISON_SHOWN_MAX 10

struct comparison {
    uint64_t record_counts[2];
    bool has_keys[2];
    uint64_t difference_count;
    struct names shown;  /* a line for each of the first differences */
    struct names absent; /* the required features that no record of either set has */
};

/* Fails for a record that is damaged or does not fit the stream. Release it either way. */
bool comparison_run(struct comparison *comparison, const struct stream *stream,
                    const struct names files[2], struct error *error);
void comparison_release(struct comparison *comparison);
