/* Producers: for each TCP sender of one stream, the serials of the batches that are stored, so
 * that a batch which is sent again is recognised.
 *
 * Serials count up, so they are kept as ranges, and a producer that never skips one costs the
 * same however much it sends. A producer is forgotten as a whole, the quietest first. */
#pragma once

#include "session/session_rules.h"
#include "util/list.h"

struct serial_range {
    uint64_t first;
    uint64_t last;
};

struct producer {
    struct id id;
    struct link link;
    uint64_t last_ms;
    struct serial_range *ranges; /* ascending, and never adjacent */
    size_t range_count;
};

struct producers {
    void *tree;
    struct link by_time;
    size_t count;
    size_t range_count; /* of all producers together */
};

/* The memory that they are counted as holding. */
static inline size_t producers_bytes(const struct producers *producers,
                                     const struct session_rules *rules)
{
    return producers->count * rules->producer_bytes + producers->range_count * rules->range_bytes;
}

void producers_init(struct producers *producers);
void producers_release(struct producers *producers);

/* Finds or adds a producer, and makes it the latest. Time must not go back. */
struct producer *producers_touch(struct producers *producers, const struct id *id, uint64_t now_ms);
/* False if the serial was there already. Beyond `ranges_max`, the lowest range is forgotten. */
bool producers_add_serial(struct producers *producers, struct producer *producer, uint64_t serial,
                          size_t ranges_max);
/* `at` must keep the ranges ascending. */
void producers_insert_range(struct producers *producers, struct producer *producer, size_t at,
                            struct serial_range range);

/* NULL if there is none. */
struct producer *producers_quietest(const struct producers *producers);
void producers_drop_quietest(struct producers *producers);
