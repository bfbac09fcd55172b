#include "tools/import/sorter.h"

#include "tools/import/sort_handles.h"
#include "tools/import/sort_runs.h"
#include "util/alloc.h"

struct sorter {
    struct buffer items;
    struct buffer handles;
    bool needs_sort;       /* unless the items are known to have come in order */
    struct sort_item last; /* only its rank and serial are kept */
    struct sort_runs runs;
    uint64_t count;
};

struct sorter *sorter_new(const struct sort_settings *sorting)
{
    struct sorter *sorter = alloc_zeroed(1, sizeof *sorter);
    sorter->runs.sorting = sorting;
    return sorter;
}

void sorter_free(struct sorter *sorter)
{
    if (!sorter)
        return;
    buffer_free(&sorter->items);
    buffer_free(&sorter->handles);
    sort_runs_release(&sorter->runs);
    free(sorter);
}

static size_t held_count(const struct sorter *sorter)
{
    return sorter->handles.size / sizeof(struct sort_handle);
}

static bool drain_memory(struct sorter *sorter, sort_visitor *visit, void *context,
                         struct error *error)
{
    struct sort_handle *handles = (struct sort_handle *)sorter->handles.data;
    size_t count = held_count(sorter);
    struct slice items = buffer_slice(&sorter->items);
    if (sorter->needs_sort)
        sort_handles(handles, count, items);
    for (size_t i = 0; i < count; i++) {
        sort_handle_prefetch(items, handles, i, count);
        struct sort_item item = sort_handle_item(items, &handles[i]);
        if (!visit(context, &item, error))
            return false;
    }
    sorter->items.size = sorter->handles.size = 0;
    sorter->needs_sort = false;
    return true;
}

static bool spill(struct sorter *sorter, struct error *error)
{
    return drain_memory(sorter, sort_runs_add, &sorter->runs, error) &&
           sort_runs_end_run(&sorter->runs, error);
}

bool sorter_add(struct sorter *sorter, const struct sort_item *item, struct error *error)
{
    size_t held_bytes = sorter->items.size + held_count(sorter) * SORT_HANDLE_COST_BYTES;
    if (held_bytes > 0 &&
        held_bytes + sort_item_size_bound(item) > sorter->runs.sorting->memory_bytes &&
        !spill(sorter, error))
        return false;
    struct sort_handle handle = {.rank = item->rank, .offset = sorter->items.size};
    sort_item_add(&sorter->items, item);
    /* Items with no key are the steps of one session, which mostly come in order. */
    sorter->needs_sort |= item->key.size > 0 ||
                          (handle.offset > 0 && sort_item_compare_ranks(&sorter->last, item) > 0);
    sorter->last.rank = item->rank;
    sorter->last.serial = item->serial;
    buffer_add(&sorter->handles, &handle, sizeof handle);
    sorter->count++;
    return true;
}

uint64_t sorter_count(const struct sorter *sorter)
{
    return sorter->count;
}

bool sorter_drain(struct sorter *sorter, sort_visitor *visit, void *context, struct error *error)
{
    sorter->count = 0;
    if (sorter->runs.count == 0)
        return drain_memory(sorter, visit, context, error);
    if (!spill(sorter, error))
        return false;
    /* The merge needs the memory that these hold. */
    buffer_free(&sorter->items);
    buffer_free(&sorter->handles);
    bool ok = sort_runs_merge(&sorter->runs, visit, context, error);
    sort_runs_release(&sorter->runs);
    return ok;
}
