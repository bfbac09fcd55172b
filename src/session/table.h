/* The session table: keys to sessions, by open addressing.
 *
 * Clients choose the keys, so the hash has a random secret. For that reason the table offers no
 * walk: nothing may depend on its order. */
#pragma once

#include "session/session.h"

struct table_slot {
    uint64_t hash;
    struct session *session; /* NULL if the slot is free */
};

struct table {
    struct table_slot *slots;
    size_t mask;
    size_t count;
    uint8_t secret[192];
};

/* A key's hash, and the slot at which table_guess() stopped. */
struct table_hint {
    uint64_t hash;
    size_t slot;
};

void table_init(struct table *table);
/* Leaves the sessions alone. */
void table_release(struct table *table);

uint64_t table_hash(const struct table *table, struct slice key);
void table_insert(struct table *table, uint64_t hash, struct session *session);
void table_remove(struct table *table, const struct session *session);

ALWAYS_INLINE struct session *table_find(const struct table *table, uint64_t hash, struct slice key)
{
    for (size_t at = hash & table->mask; table->slots[at].session; at = (at + 1) & table->mask) {
        const struct table_slot *slot = &table->slots[at];
        if (slot->hash == hash && slice_equal_short(session_key(slot->session), key))
            return slot->session;
    }
    return NULL;
}

static inline void table_prefetch(const struct table *table, uint64_t hash)
{
    __builtin_prefetch(&table->slots[hash & table->mask]);
}

/* The first session with this hash, found without touching it; or NULL. Notes its slot. */
static inline const struct session *table_guess(const struct table *table, struct table_hint *hint)
{
    size_t at = hint->hash & table->mask;
    while (table->slots[at].session && table->slots[at].hash != hint->hash)
        at = (at + 1) & table->mask;
    hint->slot = at;
    return table->slots[at].session;
}

/* Like table_find(), and tries the guessed slot first, since the end of a search is hard for the
 * processor to predict. The table may have changed since the guess, so the slot is masked again,
 * and only the key decides. */
ALWAYS_INLINE struct session *table_find_hinted(const struct table *table, struct table_hint hint,
                                                struct slice key)
{
    struct session *session = table->slots[hint.slot & table->mask].session;
    if (LIKELY(session && slice_equal_short(session_key(session), key)))
        return session;
    return table_find(table, hint.hash, key);
}
