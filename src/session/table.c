#include "session/table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "util/alloc.h"
#include "util/random.h"

#define SLOTS_MIN 16

void table_init(struct table *table)
{
    *table = (struct table){.mask = SLOTS_MIN - 1};
    table->slots = alloc_zeroed(SLOTS_MIN, sizeof *table->slots);
    random_fill(table->secret, sizeof table->secret);
}

void table_release(struct table *table)
{
    free(table->slots);
}

uint64_t table_hash(const struct table *table, struct slice key)
{
    return XXH3_64bits_withSecret(key.data, key.size, table->secret, sizeof table->secret);
}

static void insert_slot(struct table *table, struct table_slot slot)
{
    size_t at = slot.hash & table->mask;
    while (table->slots[at].session)
        at = (at + 1) & table->mask;
    table->slots[at] = slot;
}

static void resize(struct table *table, size_t slot_count)
{
    struct table_slot *old = table->slots;
    size_t old_count = table->mask + 1;
    table->slots = alloc_table(slot_count, sizeof *table->slots);
    table->mask = slot_count - 1;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].session)
            insert_slot(table, old[i]);
    free(old);
}

void table_insert(struct table *table, uint64_t hash, struct session *session)
{
    if (++table->count > table->mask - table->mask / 4)
        resize(table, 2 * (table->mask + 1));
    insert_slot(table, (struct table_slot){hash, session});
}

void table_remove(struct table *table, const struct session *session)
{
    size_t mask = table->mask;
    size_t hole = table_hash(table, session_key(session)) & mask;
    while (table->slots[hole].session != session)
        hole = (hole + 1) & mask;

    /* Later slots move back into the hole, unless that is before the slot they hash to. */
    for (size_t at = (hole + 1) & mask; table->slots[at].session; at = (at + 1) & mask) {
        if (((at - table->slots[at].hash) & mask) >= ((at - hole) & mask)) {
            table->slots[hole] = table->slots[at];
            hole = at;
        }
    }
    table->slots[hole].session = NULL;
    if (--table->count < mask / 8 && mask >= SLOTS_MIN)
        resize(table, (mask + 1) / 2);
}
