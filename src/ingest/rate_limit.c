#include "ingest/rate_limit.h"

#include <pthread.h>

#include "util/alloc.h"
#include "util/random.h"

#define SECOND_NS UINT64_C(1000000000)
#define SET_SLOTS 8
#define LOCK_COUNT 64

struct slot {
    uint64_t hash;
    uint64_t debt_ns;
    uint64_t seen_ns; /* when it had that debt */
    bool was_refused; /* since it last had none */
};

struct set {
    struct slot slots[SET_SLOTS];
};

/* Each has a cache line to itself. */
struct lock {
    _Alignas(CACHE_LINE) pthread_mutex_t mutex;
};

struct rate_table {
    struct lock locks[LOCK_COUNT]; /* the sets take them in turn */
    struct set *sets;
    size_t set_count;
    struct id secret; /* or a sender could choose keys that crowd the set of another */
};

struct rate_table *rate_table_new(size_t bytes)
{
    struct rate_table *table = alloc_aligned(CACHE_LINE, sizeof *table);
    for (size_t i = 0; i < LOCK_COUNT; i++)
        pthread_mutex_init(&table->locks[i].mutex, NULL);
    table->set_count = MAX(bytes / sizeof(struct set), 1);
    table->sets = alloc_zeroed(table->set_count, sizeof(struct set));
    random_fill(&table->secret, sizeof table->secret);
    return table;
}

void rate_table_free(struct rate_table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < LOCK_COUNT; i++)
        pthread_mutex_destroy(&table->locks[i].mutex);
    free(table->sets);
    free(table);
}

static uint64_t divide_up(uint64_t dividend, uint64_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

static struct id salted(struct id salt, struct slice bytes)
{
    return id_of(slice_of(&salt, sizeof salt), bytes);
}

struct rate_limit rate_limit_of(struct rate_table *table, const struct stream *stream, size_t index,
                                size_t count)
{
    const struct rate *rate = &stream->rate;
    uint64_t step_ns = SECOND_NS / rate->per_second;
    /* A debt means nothing under another rate, so the rate is part of a key's hash. */
    struct id salt = salted(table->secret, slice_of(rate, sizeof *rate));
    return (struct rate_limit){
        .table = table,
        .stream = stream,
        .first_set = index * table->set_count / count,
        .set_count = MAX(table->set_count / count, 1),
        .salt = salted(salt, slice_of_text(stream->name)),
        .step_ns = step_ns,
        .debt_max_ns = (rate->burst - 1) * step_ns,
    };
}

/* Samples count as the steps that they will make, fractions included. */
static uint64_t cost_ns(const struct rate_limit *limit, const struct event *event)
{
    if (event->samples.size == 0)
        return event->step_count * limit->step_ns;
    size_t sample_bytes = event->samples_are_floats ? sizeof(float) : sizeof(int16_t);
    return divide_up(event->samples.size * limit->step_ns,
                     limit->stream->audio.feature->width * sample_bytes);
}

/* Where a key belongs. */
struct place {
    uint64_t hash;
    struct set *set;
    pthread_mutex_t *mutex;
};

static struct place place_of(const struct rate_limit *limit, struct slice key)
{
    struct id id = salted(limit->salt, key);
    uint64_t hash = u64_get(id.bytes);
    size_t index = limit->first_set + hash % limit->set_count;
    return (struct place){hash, &limit->table->sets[index],
                          &limit->table->locks[index % LOCK_COUNT].mutex};
}

/* NULL if the key has none. */
static struct slot *find_slot(struct place place)
{
    for (size_t i = 0; i < SET_SLOTS; i++)
        if (place.set->slots[i].hash == place.hash)
            return &place.set->slots[i];
    return NULL;
}

/* A request is decoded under the time at which it began, so another loop may have been here with a
 * later one. */
static void pay_off(struct slot *slot, uint64_t now_ns)
{
    if (now_ns > slot->seen_ns) {
        slot->debt_ns -= MIN(slot->debt_ns, now_ns - slot->seen_ns);
        slot->seen_ns = now_ns;
    }
    slot->was_refused &= slot->debt_ns > 0;
}

static bool matters_less(const struct slot *a, const struct slot *b)
{
    return a->was_refused != b->was_refused ? b->was_refused : a->debt_ns < b->debt_ns;
}

static struct slot *take_slot(struct place place, uint64_t now_ns)
{
    struct slot *least = place.set->slots;
    for (struct slot *slot = least; slot < place.set->slots + SET_SLOTS; slot++) {
        pay_off(slot, now_ns);
        if (matters_less(slot, least))
            least = slot;
    }
    *least = (struct slot){.hash = place.hash, .seen_ns = now_ns};
    return least;
}

uint64_t rate_limit_charge(const struct rate_limit *limit, const struct event *event,
                           uint64_t steady_us)
{
    struct place place = place_of(limit, event->key);
    pthread_mutex_lock(place.mutex);
    struct slot *slot = find_slot(place);
    if (slot)
        pay_off(slot, 1000 * steady_us);
    else
        slot = take_slot(place, 1000 * steady_us);
    uint64_t excess_ns = slot->debt_ns - MIN(slot->debt_ns, limit->debt_max_ns);
    if (excess_ns > 0)
        slot->was_refused = true;
    else
        slot->debt_ns += cost_ns(limit, event);
    pthread_mutex_unlock(place.mutex);
    return divide_up(excess_ns, SECOND_NS);
}

void rate_limit_refund(const struct rate_limit *limit, const struct event *event)
{
    uint64_t refund_ns = cost_ns(limit, event);
    if (refund_ns == 0)
        return;
    struct place place = place_of(limit, event->key);
    pthread_mutex_lock(place.mutex);
    struct slot *slot = find_slot(place);
    if (slot)
        slot->debt_ns -= MIN(slot->debt_ns, refund_ns);
    pthread_mutex_unlock(place.mutex);
}

/* The placeholders of skipped and rejected events have no steps, and so get nothing back. */
void rate_limit_refund_all(const struct rate_limit *limit, struct slice entry)
{
    if (!limit || entry.size == 0)
        return;
    struct cursor events = entry_open_batch(entry, &(struct batch_head){0});
    while (cursor_left(&events) > 0) {
        struct event event;
        entry_take_event(&events, &event);
        rate_limit_refund(limit, &event);
    }
}
