/* The apply thread: keeps the partition up with the log, asks for ticks when the sessions need
 * them, and answers flushes. */
#include "store/shared.h"

/* Sessions that fall due within this of each other share a tick. */
#define TICK_SPACING_US 20000

bool apply_stretch(struct store *store, uint64_t log_end, struct error *error)
{
    if (!store->partition)
        store->partition = partition_open(store->data_dir, store->counted_from, clock_now(),
                                          store->metrics, error);
    if (!store->partition)
        return false;
    if (partition_advance(store->partition, log_end, clock_now(), error)) {
        store->counted_from = GREATER(store->counted_from, partition_position(store->partition));
        return true;
    }
    partition_close(store->partition);
    store->partition = NULL;
    return false;
}

/* Publishes how far the partition has come, and answers the flushes that this settles. */
static void announce(struct store *store)
{
    struct queue settled;
    queue_init(&settled);
    pthread_mutex_lock(&store->mutex);
    if (store->partition)
        store->applied = partition_position(store->partition);
    store->metrics->log_lag_bytes = GREATER(store->log_end, store->applied) - store->applied;
    while (store->flushes.first &&
           (!store->partition || store->flushes.first->position <= store->applied))
        queue_push(&settled, queue_pop(&store->flushes));
    if (store->is_awaiting_apply || store->troubles)
        pthread_cond_signal(&store->wake_commit);
    pthread_mutex_unlock(&store->mutex);

    for (struct submission *flush; (flush = queue_pop(&settled));) {
        flush->outcome = store->partition ? OUTCOME_STORED : OUTCOME_REFUSED;
        flush->refusal = "the output cannot be written; the flush will take effect once it can";
        flush->done(flush);
    }
}

/* Waits until the partition has something to do. With the mutex held. */
static void await_work(struct store *store, uint64_t *asked_us)
{
    uint64_t rotation_us = partition_rotation_due_us(store->partition);
    uint64_t tick_us = partition_tick_due_us(store->partition);
    while (store->applied >= store->log_end && !store->stops_apply) {
        uint64_t now_us = clock_steady_us();
        uint64_t ask_us =
            GREATER(tick_us, *asked_us + (store->troubles ? RETRY_US : TICK_SPACING_US));
        if (now_us >= rotation_us)
            return;
        if (now_us < ask_us) {
            store_wait(store, &store->wake_apply, LESSER(rotation_us, ask_us));
            continue;
        }
        *asked_us = now_us;
        store->wants_tick = true;
        pthread_cond_signal(&store->wake_commit);
    }
}

static void await_retry(struct store *store, uint64_t retry_us)
{
    while (!store->stops_apply && !store->flushes.first && clock_steady_us() < retry_us)
        store_wait(store, &store->wake_apply, retry_us);
}

void *apply_thread_run(void *argument)
{
    struct store *store = argument;
    uint64_t asked_us = 0;
    for (bool is_done = false; !is_done;) {
        pthread_mutex_lock(&store->mutex);
        if (store->partition)
            await_work(store, &asked_us);
        else
            await_retry(store, store->has_failed ? UINT64_MAX : clock_steady_us() + RETRY_US);
        uint64_t log_end = store->log_end;
        bool stops = store->stops_apply;
        pthread_mutex_unlock(&store->mutex);

        bool works = !store->has_failed && apply_stretch(store, log_end, &store->failure);
        bool has_caught_up = works && partition_position(store->partition) >= log_end;
        if (has_caught_up)
            store_end_trouble(store, TROUBLE_OUTPUT);
        if (!works && !store->has_failed) {
            store_begin_trouble(store, TROUBLE_OUTPUT, store->failure.message);
            store->has_failed = stops || store->failure.kind != ERROR_SYSTEM;
            if (store->has_failed && !stops)
                store->on_fatal(store->context);
        }
        announce(store);
        is_done = stops && (has_caught_up || !works);
    }
    store->has_failed = store->has_failed || !partition_finish(store->partition, &store->failure);
    return NULL;
}
