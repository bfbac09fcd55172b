#include "util/intern_table.h"

#include <xxhash.h>

#include "util/alloc.h"
#include "util/random.h"

void intern_table_release(struct intern_table *table)
{
    buffer_free(&table->keys);
    buffer_free(&table->ends);
    buffer_free(&table->items);
    free(table->slots);
    *table = (struct intern_table){.item_size = table->item_size};
}

void *intern_table_item(const struct intern_table *table, size_t number)
{
    assert(number < table->count);
    return table->items.data + number * table->item_size;
}

struct slice intern_table_key(const struct intern_table *table, size_t number)
{
    assert(number < table->count);
    const size_t *ends = (const size_t *)table->ends.data;
    size_t start = number > 0 ? ends[number - 1] : 0;
    return slice_of(table->keys.data + start, ends[number] - start);
}

/* The slot that holds the key, or else the empty one where it belongs. */
static uint32_t *find_slot(const struct intern_table *table, struct slice key)
{
    for (size_t at = XXH3_64bits_withSeed(key.data, key.size, table->seed);; at++) {
        uint32_t *slot = &table->slots[at & (table->slot_count - 1)];
        if (*slot == 0 || slice_equal(intern_table_key(table, *slot - 1), key))
            return slot;
    }
}

void *intern_table_find(const struct intern_table *table, struct slice key)
{
    uint32_t found = table->count > 0 ? *find_slot(table, key) : 0;
    return found ? intern_table_item(table, found - 1) : NULL;
}

static void grow(struct intern_table *table)
{
    /* The keys come from files. A random seed keeps a crafted file from making them collide. */
    random_fill(&table->seed, sizeof table->seed);
    free(table->slots);
    table->slot_count = MAX(table->slot_count * 2, 16);
    table->slots = alloc_zeroed(table->slot_count, sizeof *table->slots);
    for (uint32_t i = 0; i < table->count; i++)
        *find_slot(table, intern_table_key(table, i)) = i + 1;
}

void *intern_table_add(struct intern_table *table, struct slice key)
{
    if (table->count * 2 >= table->slot_count)
        grow(table);
    uint32_t *slot = find_slot(table, key);
    if (*slot != 0)
        return intern_table_item(table, *slot - 1);
    assert(table->count < UINT32_MAX);
    *slot = (uint32_t)++table->count;
    buffer_add_slice(&table->keys, key);
    buffer_add(&table->ends, &table->keys.size, sizeof(size_t));
    uint8_t *item = buffer_reserve(&table->items, table->item_size);
    table->items.size += table->item_size;
    return memset(item, 0, table->item_size);
}

size_t intern_table_size(const struct intern_table *table)
{
    return table->keys.size + table->ends.size + table->items.size +
           table->count * 2 * sizeof *table->slots;
}
