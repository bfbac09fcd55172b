/* The ids that one stream remembers, so that a retry is stored once: a set that forgets its oldest
 * member first.
 *
 * An id is 88 bits of hash. With ten million remembered, two would be confused once in 10^19
 * events. Each is kept in a queue, with its time; a hash table of positions in that queue finds it.
 */
#pragma once

#include "entry/entry.h"

struct id_item {
    uint64_t low;
    uint64_t high_and_ms; /* the id's last 3 bytes, then 40 bits of time */
};

struct ids {
    /* The queue. Serials count up for ever, and each chunk holds a fixed number of ids. */
    struct id_item **chunks;
    size_t chunk_mask;
    uint64_t first;
    uint64_t end;

    uint64_t *slots; /* 32 bits of hash, then 32 of the serial; 0 if free */
    size_t slot_mask;
    uint64_t secret;
};

void ids_init(struct ids *ids);
void ids_release(struct ids *ids);

static inline size_t ids_count(const struct ids *ids)
{
    return ids->end - ids->first;
}

/* A hint that this id is about to be added. */
void ids_prefetch(const struct ids *ids, const struct id *id);
bool ids_contain(const struct ids *ids, const struct id *id);
/* False if it was there already. Time must not go back. */
bool ids_add(struct ids *ids, const struct id *id, uint64_t now_ms);
void ids_drop_oldest(struct ids *ids);

/* The id with this index, the oldest being 0. Returns when it was added. */
uint64_t ids_get(const struct ids *ids, size_t index, struct id *id);
uint64_t ids_oldest_ms(const struct ids *ids);
