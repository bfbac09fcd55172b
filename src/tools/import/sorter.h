/* An external merge sort: any number of items in, the same items out in order, in bounded memory.
 *
 * Items collect in memory. When that is full they are sorted and written to a scratch file as one
 * run, and in the end the runs are merged, in several passes if there are too many to read at once.
 * Items that all fit never touch the disk. After a failure it can only be freed. */
#pragma once

#include "tools/import/sort_item.h"

struct sorter;

struct sorter *sorter_new(const struct sort_settings *sorting);
void sorter_free(struct sorter *sorter);

/* Copies the item. */
bool sorter_add(struct sorter *sorter, const struct sort_item *item, struct error *error);
uint64_t sorter_count(const struct sorter *sorter);
/* Visits every item in order, and leaves the sorter empty, ready for more. */
bool sorter_drain(struct sorter *sorter, sort_visitor *visit, void *context, struct error *error);
