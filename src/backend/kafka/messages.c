#include "backend/kafka/messages.h"

#include <xxhash.h>

#include "entry/entry.h"
#include "util/alloc.h"

/* No less than message_begin() and an entry's size take. */
#define MESSAGE_OVERHEAD 48
/* Larger messages gain nothing, and each is held whole by every reader. */
#define MESSAGE_TARGET_BYTES MIB
/* What all pieces together keep from one batch to the next. */
#define KEPT_BYTES MIB
/* No less than an event takes that only keeps the places of others. */
#define ELSEWHERE_BYTES 8

size_t partition_of_key(struct slice key, size_t partition_count)
{
    /* Seeds 0 and 1 choose shard and split. */
    return XXH64(key.data, key.size, 2) % partition_count;
}

void message_begin(struct buffer *message, uint64_t elapsed_ms, int64_t wall_ms)
{
    buffer_add(message, (uint8_t[]){1, 0}, 2);
    size_t start = message->size;
    entry_add_tick(message, elapsed_ms, wall_ms);
    message->data[start - 1] = (uint8_t)(message->size - start);
}

void message_add(struct buffer *message, struct slice entry)
{
    message->data[0] = MAX(message->data[0], entry_version(entry));
    buffer_add_sized(message, entry);
}

bool message_open(struct slice message, struct cursor *entries, struct error *error)
{
    *entries = cursor_of(message);
    uint64_t version = cursor_varint(entries);
    struct cursor rest = *entries;
    struct slice first = cursor_sized(&rest);
    bool is_ours = first.size > 0 && first.data[0] == ENTRY_TICK;
    if (is_ours && version > ENTRY_VERSION)
        return error_newer_format(error, "the message", (unsigned)version, ENTRY_VERSION);
    while (is_ours && cursor_left(&rest) > 0)
        is_ours = cursor_sized(&rest).size > 0;
    return (is_ours && version > 0) ||
           error_of_kind(error, ERROR_DAMAGE, "the message is not seqd's");
}

void piles_init(struct piles *piles, size_t partition_count)
{
    *piles = (struct piles){
        .items = alloc_zeroed(partition_count, sizeof *piles->items),
        .count = partition_count,
        .touched = alloc_zeroed(partition_count, sizeof *piles->touched),
    };
}

void piles_begin(struct piles *piles, size_t message_max_bytes, int64_t wall_ms)
{
    for (struct pile *pile = piles->items; pile < piles->items + piles->count; pile++)
        while (pile->count > 0)
            buffer_free(&pile->messages[--pile->count]);
    piles->bytes = 0;
    piles->message_max_bytes = message_max_bytes;
    piles->wall_ms = wall_ms;
}

void piles_release(struct piles *piles)
{
    piles_begin(piles, 0, 0);
    for (size_t i = 0; i < piles->count; i++) {
        free(piles->items[i].messages);
        buffer_free(&piles->items[i].piece);
    }
    free(piles->items);
    free(piles->touched);
}

static bool fits(const struct piles *piles, size_t entry_size)
{
    return entry_size + MESSAGE_OVERHEAD <= piles->message_max_bytes;
}

static void add_entry(struct piles *piles, struct pile *pile, struct slice entry)
{
    size_t most_bytes = MIN(piles->message_max_bytes, MESSAGE_TARGET_BYTES);
    if (pile->count == 0 ||
        pile->messages[pile->count - 1].size + VARINT_MAX + entry.size > most_bytes) {
        pile->messages = alloc_resize(pile->messages, pile->count + 1, sizeof *pile->messages);
        pile->messages[pile->count] = (struct buffer){0};
        message_begin(&pile->messages[pile->count++], 0, piles->wall_ms);
    }
    message_add(&pile->messages[pile->count - 1], entry);
    piles->bytes += entry.size;
}

bool piles_add_to_all(struct piles *piles, struct slice entry)
{
    for (size_t i = 0; i < piles->count && fits(piles, entry.size); i++)
        add_entry(piles, &piles->items[i], entry);
    return fits(piles, entry.size);
}

static void touch(struct piles *piles, size_t partition, struct slice head)
{
    struct pile *pile = &piles->items[partition];
    if (pile->piece.size > 0)
        return;
    buffer_add_slice(&pile->piece, head);
    pile->next_index = 0;
    piles->touched[piles->touched_count++] = partition;
}

/* Places matter only to a request that has an id. */
static void add_event(struct pile *pile, struct slice event, uint64_t index, bool keeps_places)
{
    if (keeps_places && index > pile->next_index)
        entry_add_event(&pile->piece, &(struct event){.elsewhere_count = index - pile->next_index});
    buffer_add_slice(&pile->piece, event);
    pile->next_index = index + 1;
}

/* A rejected event has no key to go by, so every partition is told of its place. */
static void divide(struct piles *piles, struct slice entry)
{
    struct cursor from = cursor_of(entry);
    struct batch_head head;
    cursor_varint(&from);
    entry_take_batch_head(&from, &head);
    struct slice head_bytes = slice_between(entry.data, from.at);
    for (uint64_t index = 0; cursor_left(&from) > 0; index++) {
        struct event event;
        const uint8_t *start = from.at;
        entry_take_event(&from, &event);
        assert(!from.failed);
        size_t first = event.is_rejected ? 0 : partition_of_key(event.key, piles->count);
        for (size_t i = first; i < (event.is_rejected ? piles->count : first + 1); i++) {
            touch(piles, i, head_bytes);
            add_event(&piles->items[i], slice_between(start, from.at), index,
                      head.origin.id != NULL);
        }
    }
}

uint64_t piles_cost_of_rejected(const struct piles *piles, struct slice entry)
{
    struct cursor from = cursor_of(entry);
    struct batch_head head;
    cursor_varint(&from);
    entry_take_batch_head(&from, &head);
    uint64_t bytes = 0;
    for (bool follows_accepted = false; head.origin.id && cursor_left(&from) > 0;) {
        struct event event;
        size_t left = cursor_left(&from);
        entry_take_event(&from, &event);
        if (event.is_rejected)
            bytes += left - cursor_left(&from) + (follows_accepted ? ELSEWHERE_BYTES : 0);
        follows_accepted = !event.is_rejected;
    }
    return bytes * piles->count;
}

bool piles_add_batch(struct piles *piles, struct slice entry)
{
    piles->touched_count = 0;
    divide(piles, entry);
    bool all_fit = true;
    for (size_t i = 0; i < piles->touched_count; i++)
        all_fit &= fits(piles, piles->items[piles->touched[i]].piece.size);
    for (size_t i = 0; i < piles->touched_count; i++) {
        struct pile *pile = &piles->items[piles->touched[i]];
        if (all_fit)
            add_entry(piles, pile, buffer_slice(&pile->piece));
        buffer_reset(&pile->piece, KEPT_BYTES / piles->count);
    }
    return all_fit;
}
