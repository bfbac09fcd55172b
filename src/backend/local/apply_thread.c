/* The apply thread: keeps the partition up with the log, asks for ticks when the sessions need
 * them, and answers flushes. */
#include "backend/local/shared.h"

/* Sessions that fall due within this of each other share a tick. */
#define TICK_SPACING_US 20000
/* On a busy server, small frames pile up for this long rather than each waking the thread. */
#define DOZE_US 5000

/* Publishes how far the partition has come, and answers the flushes that this settles. */
static void announce(struct store *store, bool has_recovered)
{
    struct queue settled;
    queue_init(&settled);
    pthread_mutex_lock(&store->mutex);
    if (store->runner.partition) {
        store->applied = partition_position(store->runner.partition);
        store->checkpointed = partition_checkpoint_position(store->runner.partition);
        store->room_bytes = partition_room_bytes(store->runner.partition);
        store->prospect = partition_prospect(store->runner.partition);
        store->measured_us = partition_measured_us(store->runner.partition);
    }
    store->metrics->log_bytes = MAX(store->log_end, store->checkpointed) - store->checkpointed;
    store->metrics->log_lag_bytes = MAX(store->log_end, store->applied) - store->applied;
    while (store->flushes.first &&
           (!store->runner.partition || store->flushes.first->position <= store->applied))
        queue_push(&settled, queue_pop(&store->flushes));
    bool is_news = has_recovered && !store->has_recovered;
    store->has_recovered |= has_recovered;
    store->stops_apply |= is_news && store->has_failed;
    if (is_news || store->is_awaiting_apply || store->troubles ||
        store->room_bytes < ROOM_BYTES_MIN)
        pthread_cond_signal(&store->wake_commit);
    pthread_mutex_unlock(&store->mutex);

    for (struct submission *flush = settled.first; flush; flush = flush->next) {
        flush->outcome = store->runner.partition ? OUTCOME_STORED : OUTCOME_REFUSED;
        flush->refusal = "the output cannot be written; the flush will take effect once it can";
    }
    queue_answer(&settled);
}

/* Waits until the partition has something to do. With the mutex held. */
static void await_work(struct store *store, uint64_t *asked_us)
{
    store->is_dozing = true;
    if (store->applied >= store->log_end && !store->stops_apply)
        store_wait(store, &store->wake_apply, clock_steady_us() + DOZE_US);
    store->is_dozing = false;

    uint64_t due_us = partition_due_us(store->runner.partition);
    uint64_t tick_us = partition_tick_due_us(store->runner.partition);
    while (store->applied >= store->log_end && !store->stops_apply) {
        uint64_t now_us = clock_steady_us();
        uint64_t ask_us = MAX(tick_us, *asked_us + (store->troubles ? RETRY_US : TICK_SPACING_US));
        if (now_us >= due_us)
            return;
        if (now_us < ask_us) {
            store_wait(store, &store->wake_apply, MIN(due_us, ask_us));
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

static void handle_failure(struct store *store, bool is_starting, bool is_stopping)
{
    const struct error *failure = &store->failure;
    store->has_failed =
        is_stopping || store->runner.is_broken || (is_starting && !is_disk_full(failure));
    if (store->has_failed && (is_starting || is_stopping))
        return;
    store_fail(store, TROUBLE_OUTPUT, failure);
    if (store->has_failed)
        store->on_fatal(store->context);
}

void *apply_thread_run(void *argument)
{
    struct store *store = argument;
    /* No sender waits for this thread, so it should not push aside one that a sender does wait for.
     */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    uint64_t asked_us = 0;
    for (bool is_done = false; !is_done;) {
        pthread_mutex_lock(&store->mutex);
        if (store->runner.partition)
            await_work(store, &asked_us);
        else
            await_retry(store, store->has_failed ? UINT64_MAX : store->runner.retry_us);
        uint64_t log_end = store->log_end;
        bool is_starting = !store->has_recovered;
        bool is_stopping = store->stops_apply;
        pthread_mutex_unlock(&store->mutex);

        bool works = !store->has_failed &&
                     runner_step(&store->runner, log_end, !store->troubles, &store->failure);
        bool has_caught_up = works && partition_position(store->runner.partition) >= log_end;
        if (has_caught_up)
            store_end_trouble(store, TROUBLE_OUTPUT);
        if (!works && !store->has_failed)
            handle_failure(store, is_starting, is_stopping);
        announce(store, has_caught_up || !works);
        is_done = is_stopping && (has_caught_up || !works);
    }
    store->has_failed = store->has_failed || !runner_save(&store->runner, &store->failure);
    return NULL;
}
