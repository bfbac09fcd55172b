/* The disk half of the external sort. A run is a sorted series of items; all runs lie one after
 * another in a scratch file. They are merged through a heap, as many at a time as the memory
 * allows. */
#pragma once

#include "tools/import/sort_item.h"
#include "util/files.h"

/* Starts zeroed but for `sorting`. */
struct sort_runs {
    const struct sort_settings *sorting;
    struct file file;
    uint64_t written_bytes;
    struct buffer unwritten;
    uint64_t *ends;
    size_t count;
    size_t largest_item_bytes;
};

/* Leaves it with no runs. */
void sort_runs_release(struct sort_runs *runs);

/* A sort_visitor: adds an item to the open run of `runs`. */
bool sort_runs_add(void *runs, const struct sort_item *item, struct error *error);
bool sort_runs_end_run(struct sort_runs *runs, struct error *error);
bool sort_runs_merge(struct sort_runs *runs, sort_visitor *visit, void *context,
                     struct error *error);
