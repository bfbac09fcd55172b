/* The archive: its lines as the consumer found them, and the model's part for them.
 *
 * Each event that was stored while `archive` was on has exactly one line, which holds the event as
 * it was sent. Sorted by `order` and `index`, a stream's lines are in the order of the log. */
#pragma once

#include "catalog.h"
#include "senders.h"

struct archived {
    size_t event;
    int64_t order;
    int64_t index;
    uint64_t hash; /* of the event's text */
};

struct archive {
    ARRAY(struct archived) lines;
};

/* Takes the decompressed content of a file, and counts its lines in the listing. */
void archive_read(struct archive *archive, struct listing *listing, struct slice text);
void archive_check(struct archive *archive, const struct senders *senders);
