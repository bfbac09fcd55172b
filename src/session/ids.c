#include "session/ids.h"

#include "util/alloc.h"
#include "util/random.h"

#define CHUNK_IDS 1024
#define SLOTS_MIN 16
/* Ids are dropped in order, so the slot of a later one can be prefetched. */
#define DROP_LOOKAHEAD 8
#define HIGH_MASK 0xffffff

void ids_init(struct ids *ids)
{
    *ids = (struct ids){.slot_mask = SLOTS_MIN - 1};
    ids->chunks = alloc_zeroed(1, sizeof(struct id_item *));
    ids->slots = alloc_zeroed(SLOTS_MIN, sizeof *ids->slots);
    random_fill(&ids->secret, sizeof ids->secret);
    ids->secret |= 1;
}

void ids_release(struct ids *ids)
{
    for (size_t i = 0; i <= ids->chunk_mask; i++)
        free(ids->chunks[i]);
    free(ids->chunks);
    free(ids->slots);
}

static struct id_item **chunk_of(const struct ids *ids, uint64_t serial)
{
    return &ids->chunks[serial / CHUNK_IDS & ids->chunk_mask];
}

static struct id_item *item_of(const struct ids *ids, uint64_t serial)
{
    return &(*chunk_of(ids, serial))[serial % CHUNK_IDS];
}

static struct id_item pack(const struct id *id, uint64_t ms)
{
    return (struct id_item){u64_get(id->bytes), u32_get(id->bytes + 7) >> 8 | ms << 24};
}

/* Keyed, because senders can compute ids and so could crowd one part of the table. Never 0. */
static uint32_t hash_of(const struct ids *ids, uint64_t low)
{
    return (uint32_t)(low * ids->secret >> 32) | 1U << 31;
}

/* The slot that holds the id, or the free one where it would go. */
static size_t find_slot(const struct ids *ids, struct id_item wanted)
{
    uint32_t hash = hash_of(ids, wanted.low);
    size_t at = hash & ids->slot_mask;
    for (uint64_t slot; (slot = ids->slots[at]); at = (at + 1) & ids->slot_mask) {
        if ((uint32_t)slot != hash)
            continue;
        uint32_t index = (uint32_t)(slot >> 32) - (uint32_t)ids->first;
        const struct id_item *held = item_of(ids, ids->first + index);
        if (held->low == wanted.low && ((held->high_and_ms ^ wanted.high_and_ms) & HIGH_MASK) == 0)
            break;
    }
    return at;
}

static void resize_table(struct ids *ids, size_t slot_count)
{
    uint64_t *old = ids->slots;
    size_t old_count = ids->slot_mask + 1;
    ids->slots = alloc_table(slot_count, sizeof *ids->slots);
    ids->slot_mask = slot_count - 1;
    for (size_t i = 0; i < old_count; i++) {
        if (!old[i])
            continue;
        size_t at = old[i] & ids->slot_mask;
        while (ids->slots[at])
            at = (at + 1) & ids->slot_mask;
        ids->slots[at] = old[i];
    }
    free(old);
}

static void add_chunk(struct ids *ids)
{
    if (*chunk_of(ids, ids->end)) {
        struct ids old = *ids;
        ids->chunk_mask = 2 * old.chunk_mask + 1;
        ids->chunks = alloc_zeroed(ids->chunk_mask + 1, sizeof(struct id_item *));
        for (uint64_t chunk = ids->first / CHUNK_IDS; chunk < ids->end / CHUNK_IDS; chunk++)
            *chunk_of(ids, chunk * CHUNK_IDS) = *chunk_of(&old, chunk * CHUNK_IDS);
        free(old.chunks);
    }
    *chunk_of(ids, ids->end) = alloc_bytes(CHUNK_IDS * sizeof(struct id_item));
}

static void prefetch_slot(const struct ids *ids, uint64_t low)
{
    __builtin_prefetch(&ids->slots[hash_of(ids, low) & ids->slot_mask], 1);
}

void ids_prefetch(const struct ids *ids, const struct id *id)
{
    prefetch_slot(ids, u64_get(id->bytes));
}

bool ids_contain(const struct ids *ids, const struct id *id)
{
    return ids->slots[find_slot(ids, pack(id, 0))] != 0;
}

bool ids_add(struct ids *ids, const struct id *id, uint64_t now_ms)
{
    struct id_item item = pack(id, now_ms);
    size_t at = find_slot(ids, item);
    if (ids->slots[at])
        return false;
    if (ids->end % CHUNK_IDS == 0)
        add_chunk(ids);
    *item_of(ids, ids->end) = item;
    ids->slots[at] = ids->end++ << 32 | hash_of(ids, item.low);
    if (ids_count(ids) > ids->slot_mask - ids->slot_mask / 4)
        resize_table(ids, 2 * (ids->slot_mask + 1));
    return true;
}

void ids_drop_oldest(struct ids *ids)
{
    if (ids_count(ids) > DROP_LOOKAHEAD)
        prefetch_slot(ids, item_of(ids, ids->first + DROP_LOOKAHEAD)->low);
    size_t mask = ids->slot_mask;
    uint64_t oldest = ids->first << 32 | hash_of(ids, item_of(ids, ids->first)->low);
    size_t hole = oldest & mask;
    while (ids->slots[hole] != oldest)
        hole = (hole + 1) & mask;
    /* Later slots move back into the hole, unless that is before the slot they hash to. */
    for (size_t at = (hole + 1) & mask; ids->slots[at]; at = (at + 1) & mask) {
        if (((at - ids->slots[at]) & mask) >= ((at - hole) & mask)) {
            ids->slots[hole] = ids->slots[at];
            hole = at;
        }
    }
    ids->slots[hole] = 0;

    struct id_item **chunk = chunk_of(ids, ids->first++);
    if (ids->first % CHUNK_IDS == 0) {
        free(*chunk);
        *chunk = NULL;
    }
    if (ids_count(ids) < mask / 8 && mask >= SLOTS_MIN)
        resize_table(ids, (mask + 1) / 2);
}

uint64_t ids_get(const struct ids *ids, size_t index, struct id *id)
{
    const struct id_item *item = item_of(ids, ids->first + index);
    memcpy(u64_put(id->bytes, item->low), &item->high_and_ms, 3);
    return item->high_and_ms >> 24;
}

uint64_t ids_oldest_ms(const struct ids *ids)
{
    return item_of(ids, ids->first)->high_and_ms >> 24;
}
