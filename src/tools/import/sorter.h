/* The sorter: any number of items in, the same items out in order, in bounded memory.
 *
 * Items gather in memory. When that is full they are sorted and written to a scratch file as one
 * run, and in the end the runs are merged, in several passes if there are too many to read at once.
 * Items that all fit never touch the disk. After a failure it can only be freed. */
#pragma once

#include "tools/input/scratch_file.h"
#include "tools/input/watch.h"

/* Items sort bytewise by key, then by rank, then by serial. No two may be equal in all three. */
struct sort_item {
    struct slice key;
    int64_t rank;
    uint64_t serial;
    struct slice payload;
};

/* What sorters are made with. It must outlive them. */
struct sort_place {
    const char *scratch_folder;
    struct watch *watch;
    size_t memory_bytes; /* for each; a merge holds two items even if they are larger */
};

/* The item is valid during the call. */
typedef bool sort_visitor(void *context, const struct sort_item *item, struct error *error);

struct sorter;

struct sorter *sorter_new(const struct sort_place *place);
void sorter_free(struct sorter *sorter);

/* Copies the item. */
bool sorter_add(struct sorter *sorter, const struct sort_item *item, struct error *error);
uint64_t sorter_count(const struct sorter *sorter);
/* Visits every item in order, and leaves the sorter empty, ready for more. */
bool sorter_drain(struct sorter *sorter, sort_visitor *visit, void *context, struct error *error);
