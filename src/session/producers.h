/* Producers: for each TCP sender of one stream, the serials of the batches that are stored.
 *
 * Serials count up, so they are kept as runs, and a producer that never skips one costs the same
 * however much it sends. All of a producer is forgotten at once, the quietest first. */
#pragma once

#include "entry/entry.h"
#include "util/list.h"

/* A sender has only so many batches unanswered, so the lowest runs beyond these can go. */
#define PRODUCER_RUNS_MAX 4096

struct run {
    uint64_t first;
    uint64_t last;
};

struct producer {
    struct id id;
    struct link link;
    uint64_t last_ms;
    struct run *runs; /* ascending, and never adjacent */
    size_t run_count;
};

struct producers {
    void *tree;
    struct link by_time;
    size_t bytes; /* by a rule that does not depend on the allocator */
};

void producers_init(struct producers *producers);
void producers_release(struct producers *producers);

/* Finds or adds a producer, and makes it the latest. Time must not go back. */
struct producer *producers_touch(struct producers *producers, const struct id *id, uint64_t now_ms);
/* False if the serial was there already. */
bool producers_add_serial(struct producers *producers, struct producer *producer, uint64_t serial);
/* For a snapshot: the run lies above all that the producer has. */
void producers_append_run(struct producers *producers, struct producer *producer, struct run run);

/* NULL if there is none. */
struct producer *producers_quietest(const struct producers *producers);
void producers_drop_quietest(struct producers *producers);
