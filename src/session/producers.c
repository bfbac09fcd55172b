#include "session/producers.h"

#include <search.h>

#include "util/alloc.h"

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
        producers->count++;
    }
    list_append(&producers->by_time, &producer->link);
    producer->last_ms = now_ms;
    return producer;
}

void producers_insert_range(struct producers *producers, struct producer *producer, size_t at,
                            struct serial_range range)
{
    producer->ranges = alloc_resize(producer->ranges, producer->range_count + 1, sizeof range);
    memmove(producer->ranges + at + 1, producer->ranges + at,
            (producer->range_count++ - at) * sizeof range);
    producer->ranges[at] = range;
    producers->range_count++;
}

static void remove_range(struct producers *producers, struct producer *producer, size_t at)
{
    memmove(producer->ranges + at, producer->ranges + at + 1,
            (--producer->range_count - at) * sizeof(struct serial_range));
    producers->range_count--;
}

bool producers_add_serial(struct producers *producers, struct producer *producer, uint64_t serial,
                          size_t ranges_max)
{
    /* The ranges from `at` on lie above the serial. Nearly always there is none. */
    struct serial_range *ranges = producer->ranges;
    size_t at = producer->range_count;
    while (at > 0 && ranges[at - 1].first > serial)
        at--;
    if (at > 0 && serial <= ranges[at - 1].last)
        return false;

    bool joins_below = at > 0 && ranges[at - 1].last + 1 == serial;
    bool joins_above = at < producer->range_count && ranges[at].first - 1 == serial;
    if (joins_below)
        ranges[at - 1].last = joins_above ? ranges[at].last : serial;
    else if (joins_above)
        ranges[at].first = serial;
    else
        producers_insert_range(producers, producer, at, (struct serial_range){serial, serial});
    if (joins_below && joins_above)
        remove_range(producers, producer, at);
    if (producer->range_count > ranges_max)
        remove_range(producers, producer, 0);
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
    producers->count--;
    producers->range_count -= producer->range_count;
    free(producer->ranges);
    free(producer);
}
