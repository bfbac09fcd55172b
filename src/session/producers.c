#include "session/producers.h"

#include <search.h>

#include "util/alloc.h"

/* The struct, its node in the tree, and malloc's overhead for those and for the runs. */
#define PRODUCER_BYTES 144

static int compare_ids(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct id));
}

void producers_init(struct producers *producers)
{
    *producers = (struct producers){0};
    list_init(&producers->by_time);
}

void producers_release(struct producers *producers)
{
    while (producers_quietest(producers))
        producers_drop_quietest(producers);
}

struct producer *producers_touch(struct producers *producers, const struct id *id, uint64_t now_ms)
{
    struct producer **found = tfind(id, &producers->tree, compare_ids);
    struct producer *producer = found ? *found : alloc_zeroed(1, sizeof *producer);
    if (found) {
        list_remove(&producer->link);
    } else {
        producer->id = *id;
        found = tsearch(producer, &producers->tree, compare_ids);
        assert(found);
        producers->bytes += PRODUCER_BYTES;
    }
    list_append(&producers->by_time, &producer->link);
    producer->last_ms = now_ms;
    return producer;
}

static void insert_run(struct producers *producers, struct producer *producer, size_t at,
                       struct run run)
{
    producer->runs = alloc_resize(producer->runs, producer->run_count + 1, sizeof run);
    memmove(producer->runs + at + 1, producer->runs + at,
            (producer->run_count++ - at) * sizeof run);
    producer->runs[at] = run;
    producers->bytes += sizeof run;
}

static void remove_run(struct producers *producers, struct producer *producer, size_t at)
{
    memmove(producer->runs + at, producer->runs + at + 1,
            (--producer->run_count - at) * sizeof(struct run));
    producers->bytes -= sizeof(struct run);
}

void producers_append_run(struct producers *producers, struct producer *producer, struct run run)
{
    insert_run(producers, producer, producer->run_count, run);
}

bool producers_add_serial(struct producers *producers, struct producer *producer, uint64_t serial)
{
    /* The runs from `at` on lie above the serial. Nearly always there is none. */
    struct run *runs = producer->runs;
    size_t at = producer->run_count;
    while (at > 0 && runs[at - 1].first > serial)
        at--;
    if (at > 0 && serial <= runs[at - 1].last)
        return false;

    bool joins_below = at > 0 && runs[at - 1].last + 1 == serial;
    bool joins_above = at < producer->run_count && runs[at].first - 1 == serial;
    if (joins_below)
        runs[at - 1].last = joins_above ? runs[at].last : serial;
    else if (joins_above)
        runs[at].first = serial;
    else
        insert_run(producers, producer, at, (struct run){serial, serial});
    if (joins_below && joins_above)
        remove_run(producers, producer, at);
    if (producer->run_count > PRODUCER_RUNS_MAX)
        remove_run(producers, producer, 0);
    return true;
}

struct producer *producers_quietest(const struct producers *producers)
{
    const struct link *head = &producers->by_time;
    return list_is_empty(head) ? NULL : CONTAINER_OF(head->next, struct producer, link);
}

void producers_drop_quietest(struct producers *producers)
{
    struct producer *producer = producers_quietest(producers);
    tdelete(producer, &producers->tree, compare_ids);
    list_remove(&producer->link);
    producers->bytes -= PRODUCER_BYTES + producer->run_count * sizeof(struct run);
    free(producer->runs);
    free(producer);
}
