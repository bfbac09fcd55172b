#include "tools/import/sorter.h"

#include "tools/import/sort_runs.h"
#include "util/alloc.h"

/* An item's offset, and enough of the item to decide most comparisons without reading it. */
struct handle {
    uint64_t key_prefix;
    int64_t rank;
    size_t offset;
};

/* qsort() may allocate a copy of the handles. */
#define HANDLE_COST_BYTES (2 * sizeof(struct handle))

struct sorter {
    struct buffer items;
    struct buffer handles;
    bool needs_sort;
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

/* The key's first seven bytes, then its size up to eight. Prefixes sort as their keys do, and a
 * prefix whose last byte is less than eight holds the whole key. */
static uint64_t key_prefix_of(struct slice key)
{
    uint8_t bytes[8] = {[7] = (uint8_t)MIN(key.size, 8)};
    slice_put(bytes, slice_of(key.data, MIN(key.size, 7)));
    return __builtin_bswap64(u64_get(bytes));
}

static struct sort_item item_at(const struct sorter *sorter, const struct handle *handle)
{
    struct sort_item item;
    struct cursor from = cursor_of(buffer_slice(&sorter->items));
    cursor_bytes(&from, handle->offset);
    sort_item_take(&from, &item);
    return item;
}

static int compare_handles(const void *left, const void *right, void *sorter)
{
    const struct handle *a = left;
    const struct handle *b = right;
    if (a->key_prefix != b->key_prefix)
        return a->key_prefix < b->key_prefix ? -1 : 1;
    if ((a->key_prefix & 0xff) < 8 && a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    struct sort_item items[] = {item_at(sorter, a), item_at(sorter, b)};
    return sort_item_compare(&items[0], &items[1]);
}

static size_t held_count(const struct sorter *sorter)
{
    return sorter->handles.size / sizeof(struct handle);
}

static bool drain_memory(struct sorter *sorter, sort_visitor *visit, void *context,
                         struct error *error)
{
    struct handle *handles = (struct handle *)sorter->handles.data;
    size_t count = held_count(sorter);
    if (sorter->needs_sort)
        qsort_r(handles, count, sizeof *handles, compare_handles, sorter);
    for (size_t i = 0; i < count; i++) {
        struct sort_item item = item_at(sorter, &handles[i]);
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
    size_t held_bytes = sorter->items.size + held_count(sorter) * HANDLE_COST_BYTES;
    if (held_bytes > 0 &&
        held_bytes + sort_item_size_bound(item) > sorter->runs.sorting->memory_bytes &&
        !spill(sorter, error))
        return false;
    struct handle handle = {key_prefix_of(item->key), item->rank, sorter->items.size};
    sort_item_add(&sorter->items, item);
    if (!sorter->needs_sort && held_count(sorter) > 0) {
        const struct handle *last = (struct handle *)sorter->handles.data + held_count(sorter) - 1;
        sorter->needs_sort = compare_handles(last, &handle, sorter) > 0;
    }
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
