#include "tools/import/sort_handles.h"

#include "util/alloc.h"

#define WORD_KEY_BYTES 7
/* Fewer than this are not worth a table of counts. */
#define RADIX_COUNT_MIN 64

/* Seven bytes of the key from `depth` on, and then how many are left, up to eight. Words sort as
 * those parts of the keys do. */
static uint64_t key_word_of(struct slice key, size_t depth)
{
    size_t left = key.size - depth;
    uint8_t bytes[8] = {[WORD_KEY_BYTES] = (uint8_t)MIN(left, WORD_KEY_BYTES + 1)};
    slice_put(bytes, slice_of(key.data + depth, MIN(left, WORD_KEY_BYTES)));
    return __builtin_bswap64(u64_get(bytes));
}

static bool ends_key(uint64_t word)
{
    return (word & 0xff) <= WORD_KEY_BYTES;
}

/* For handles whose words are from one depth, before which their keys are equal. */
static int compare_handles(const void *left, const void *right, void *items)
{
    const struct sort_handle *a = left;
    const struct sort_handle *b = right;
    if (a->key_word != b->key_word)
        return a->key_word < b->key_word ? -1 : 1;
    if (ends_key(a->key_word) && a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    struct sort_item first = sort_handle_item(*(const struct slice *)items, a);
    struct sort_item second = sort_handle_item(*(const struct slice *)items, b);
    return sort_item_compare(&first, &second);
}

static void sort_by_comparing(struct sort_handle *handles, size_t count, struct slice items)
{
    for (size_t i = 1; i < count; i++) {
        if (compare_handles(&handles[i - 1], &handles[i], &items) > 0) {
            qsort_r(handles, count, sizeof *handles, compare_handles, &items);
            return;
        }
    }
}

/* Returns the bits in which any two words differ. */
static uint64_t load_words(struct sort_handle *handles, size_t count, struct slice items,
                           size_t depth)
{
    uint64_t differences = 0;
    for (size_t i = 0; i < count; i++) {
        sort_handle_prefetch(items, handles, i, count);
        handles[i].key_word = key_word_of(sort_handle_item(items, &handles[i]).key, depth);
        differences |= handles[i].key_word ^ handles[0].key_word;
    }
    return differences;
}

static void distribute(struct sort_handle *to, const struct sort_handle *from, size_t count,
                       unsigned shift)
{
    size_t starts[256 + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].key_word >> shift & 0xff) + 1]++;
    for (size_t byte = 1; byte < 256; byte++)
        starts[byte] += starts[byte - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[from[i].key_word >> shift & 0xff]++] = from[i];
}

/* From the lowest byte up, passing over those in which all words agree. */
static void sort_by_words(struct sort_handle *handles, size_t count, uint64_t differences)
{
    struct sort_handle *spare = alloc_bytes(count * sizeof *spare);
    struct sort_handle *sorted = handles;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if ((differences >> shift & 0xff) == 0)
            continue;
        struct sort_handle *next = sorted == handles ? spare : handles;
        distribute(next, sorted, count, shift);
        sorted = next;
    }
    if (sorted != handles)
        memcpy(handles, sorted, count * sizeof *handles);
    free(spare);
}

/* The keys are equal up to `depth`. It recurses once for each seven bytes of the longest. */
static void sort_from(struct sort_handle *handles, size_t count, struct slice items, size_t depth)
{
    uint64_t differences = load_words(handles, count, items, depth);
    if (count < RADIX_COUNT_MIN) {
        sort_by_comparing(handles, count, items);
        return;
    }
    if (differences)
        sort_by_words(handles, count, differences);
    for (size_t first = 0, end; first < count; first = end) {
        uint64_t word = handles[first].key_word;
        for (end = first + 1; end < count && handles[end].key_word == word;)
            end++;
        if (end - first > 1 && !ends_key(word))
            sort_from(handles + first, end - first, items, depth + WORD_KEY_BYTES);
        else
            sort_by_comparing(handles + first, end - first, items);
    }
}

void sort_handles(struct sort_handle *handles, size_t count, struct slice items)
{
    sort_from(handles, count, items, 0);
}
