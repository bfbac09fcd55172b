/* A comparison: whether two sets of files hold the same records, in any layout and order.
 *
 * A record is matched with one of the other set that has its key and its values. Those of a key
 * that are left over are paired in the order of reading, and each pair is one difference; so is
 * each record that then remains. If a set has no keys at all, keys are ignored in both.
 *
 * The first pass keeps 24 bytes of hashes for each record. A second reads again the few records
 * that are shown. */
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
                    const struct names sets[2], struct error *error);
void comparison_release(struct comparison *comparison);
