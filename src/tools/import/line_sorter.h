/* The line sorter puts a replay's decoded lines in their order of arrival, drops those that it
 * meets twice, and passes the rest on: events to the grouper, and rejected ones to the bad rows.
 *
 * It sorts twice. The first sort is by `order`, `index` and a hash of the content, which numbers
 * the lines whatever the order of the files, and brings copies of one line together. The second
 * takes only lines that have an id, and is by that. Of those that share an id, the first that this
 * config accepts wins. So a line that cannot be taken never hides one that can, whichever folder it
 * is from. */
#pragma once

#include <xxhash.h>

#include "tools/import/bad_rows.h"
#include "tools/import/grouper.h"

/* In the order of preference. */
enum line_outcome {
    LINE_TAKEN, /* accepted or skipped */
    LINE_REJECTED,
    LINE_UNUSABLE,
};

struct decoded_line {
    int64_t order;
    uint64_t index;
    int64_t received_us;
    XXH128_hash_t hash; /* of what it has in common with its copies */
    struct slice id;    /* empty if it has none */
    enum line_outcome outcome;

    struct event event;    /* if it is taken, as grouper_add() wants it */
    struct slice rejected; /* if it is rejected: its new rejected line, or nothing */
    struct slice file;     /* unless it is taken: the name of its file, */
    struct slice message;  /* and where and why it failed */
};

/* All of these must outlive the sorter. */
struct line_sorter_settings {
    const struct sort_settings *sorting;
    struct grouper *grouper;
    struct bad_rows *bad_rows;
    struct import_summary *summary;
};

struct line_sorter;

struct line_sorter *line_sorter_new(struct line_sorter_settings settings);
void line_sorter_free(struct line_sorter *sorter);

bool line_sorter_add(struct line_sorter *sorter, const struct decoded_line *line,
                     struct error *error);
/* Passes all lines on. `*hash` covers those that are taken, and nothing of the files that they came
 * from. So it stays the same when a replay meets what an earlier run of it has written. */
bool line_sorter_finish(struct line_sorter *sorter, XXH128_hash_t *hash, struct error *error);
