#include "util/intern_table.h"

#include <xxhash.h>

#include "util/alloc.h"
#include "util/random.h"

void lexicon_release(struct lexicon *lexicon)
{
    buffer_free(&lexicon->words);
    buffer_free(&lexicon->ends);
    buffer_free(&lexicon->items);
    free(lexicon->slots);
    *lexicon = (struct lexicon){.item_size = lexicon->item_size};
}

void *lexicon_item(const struct lexicon *lexicon, size_t number)
{
    assert(number < lexicon->count);
    return lexicon->items.data + number * lexicon->item_size;
}

struct slice lexicon_word(const struct lexicon *lexicon, size_t number)
{
    assert(number < lexicon->count);
    const size_t *ends = (const size_t *)lexicon->ends.data;
    size_t start = number > 0 ? ends[number - 1] : 0;
    return slice_of(lexicon->words.data + start, ends[number] - start);
}

/* The slot that holds the word, or else the empty one where it belongs. */
static uint32_t *find_slot(const struct lexicon *lexicon, struct slice word)
{
    for (size_t at = XXH3_64bits_withSeed(word.data, word.size, lexicon->seed);; at++) {
        uint32_t *slot = &lexicon->slots[at & (lexicon->slot_count - 1)];
        if (*slot == 0 || slice_equal(lexicon_word(lexicon, *slot - 1), word))
            return slot;
    }
}

void *lexicon_find(const struct lexicon *lexicon, struct slice word)
{
    uint32_t found = lexicon->count > 0 ? *find_slot(lexicon, word) : 0;
    return found ? lexicon_item(lexicon, found - 1) : NULL;
}

static void grow(struct lexicon *lexicon)
{
    /* The words come from files, which must not be able to choose their slots. */
    random_fill(&lexicon->seed, sizeof lexicon->seed);
    free(lexicon->slots);
    lexicon->slot_count = GREATER(lexicon->slot_count * 2, 16);
    lexicon->slots = alloc_zeroed(lexicon->slot_count, sizeof *lexicon->slots);
    for (uint32_t i = 0; i < lexicon->count; i++)
        *find_slot(lexicon, lexicon_word(lexicon, i)) = i + 1;
}

void *lexicon_add(struct lexicon *lexicon, struct slice word)
{
    if (lexicon->count * 2 >= lexicon->slot_count)
        grow(lexicon);
    uint32_t *slot = find_slot(lexicon, word);
    assert(*slot == 0 && lexicon->count < UINT32_MAX);
    *slot = (uint32_t)++lexicon->count;
    buffer_add_slice(&lexicon->words, word);
    buffer_add(&lexicon->ends, &lexicon->words.size, sizeof(size_t));
    uint8_t *item = buffer_reserve(&lexicon->items, lexicon->item_size);
    lexicon->items.size += lexicon->item_size;
    return memset(item, 0, lexicon->item_size);
}

size_t lexicon_size(const struct lexicon *lexicon)
{
    return lexicon->words.size + lexicon->ends.size + lexicon->items.size +
           lexicon->count * 2 * sizeof *lexicon->slots;
}

int lexicon_compare(struct slice a, struct slice b)
{
    int order = memcmp(a.data, b.data, LESSER(a.size, b.size));
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}
