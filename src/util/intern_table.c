#include "util/intern_table.h"

#include <xxhash.h>

#include "util/alloc.h"
#include "util/random.h"

void intern_table_release(struct intern_table *intern_table)
{
    buffer_free(&intern_table->words);
    buffer_free(&intern_table->ends);
    buffer_free(&intern_table->items);
    free(intern_table->slots);
    *intern_table = (struct intern_table){.item_size = intern_table->item_size};
}

void *intern_table_item(const struct intern_table *intern_table, size_t number)
{
    assert(number < intern_table->count);
    return intern_table->items.data + number * intern_table->item_size;
}

struct slice intern_table_key(const struct intern_table *intern_table, size_t number)
{
    assert(number < intern_table->count);
    const size_t *ends = (const size_t *)intern_table->ends.data;
    size_t start = number > 0 ? ends[number - 1] : 0;
    return slice_of(intern_table->words.data + start, ends[number] - start);
}

/* The slot that holds the word, or else the empty one where it belongs. */
static uint32_t *find_slot(const struct intern_table *intern_table, struct slice word)
{
    for (size_t at = XXH3_64bits_withSeed(word.data, word.size, intern_table->seed);; at++) {
        uint32_t *slot = &intern_table->slots[at & (intern_table->slot_count - 1)];
        if (*slot == 0 || slice_equal(intern_table_key(intern_table, *slot - 1), word))
            return slot;
    }
}

void *intern_table_find(const struct intern_table *intern_table, struct slice word)
{
    uint32_t found = intern_table->count > 0 ? *find_slot(intern_table, word) : 0;
    return found ? intern_table_item(intern_table, found - 1) : NULL;
}

static void grow(struct intern_table *intern_table)
{
    /* The words come from files, which must not be able to choose their slots. */
    random_fill(&intern_table->seed, sizeof intern_table->seed);
    free(intern_table->slots);
    intern_table->slot_count = MAX(intern_table->slot_count * 2, 16);
    intern_table->slots = alloc_zeroed(intern_table->slot_count, sizeof *intern_table->slots);
    for (uint32_t i = 0; i < intern_table->count; i++)
        *find_slot(intern_table, intern_table_key(intern_table, i)) = i + 1;
}

void *intern_table_add(struct intern_table *intern_table, struct slice word)
{
    if (intern_table->count * 2 >= intern_table->slot_count)
        grow(intern_table);
    uint32_t *slot = find_slot(intern_table, word);
    assert(*slot == 0 && intern_table->count < UINT32_MAX);
    *slot = (uint32_t)++intern_table->count;
    buffer_add_slice(&intern_table->words, word);
    buffer_add(&intern_table->ends, &intern_table->words.size, sizeof(size_t));
    uint8_t *item = buffer_reserve(&intern_table->items, intern_table->item_size);
    intern_table->items.size += intern_table->item_size;
    return memset(item, 0, intern_table->item_size);
}

size_t intern_table_size(const struct intern_table *intern_table)
{
    return intern_table->words.size + intern_table->ends.size + intern_table->items.size +
           intern_table->count * 2 * sizeof *intern_table->slots;
}

int intern_table_compare(struct slice a, struct slice b)
{
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}
