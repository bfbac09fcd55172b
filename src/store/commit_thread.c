/* The commit thread: group commit. One write is in flight, and all that arrives meanwhile shares
 * the next. */
#include "store/shared.h"

/* The longest that a group waits for senders who are expected. */
#define GATHER_US_MAX 1500
/* The apply thread is left to doze while it is no further behind than this. */
#define DOZE_BYTES MIB
#define LAG_BYTES_MIN (32 * MIB)
/* How long senders are kept waiting for an output that does not move, before they are refused. */
#define PATIENCE_US 3000000

bool commit_chain(struct store *store, struct submission *first, struct error *error)
{
    struct moment now = clock_now();
    if (store->troubles)
        committer_skip_time(store->committer, now);
    if (!committer_commit(store->committer, first, now, error)) {
        store_fail(store, TROUBLE_LOG, error);
        return false;
    }
    store->sync_us = clock_steady_us() - now.steady_us;
    histogram_observe(&store->metrics->sync_duration, store->sync_us);
    store_end_trouble(store, TROUBLE_LOG);
    return true;
}

static uint64_t lag_bytes(const struct store *store)
{
    return GREATER(store->log_end, store->applied) - store->applied;
}

static bool is_behind(const struct store *store)
{
    /* Enough to go on through a checkpoint, which takes time in proportion to the state. More would
     * only lengthen a restart, and keep segments from being recycled. */
    uint64_t allowed = LAG_BYTES_MIN + store->metrics->state_memory_bytes;
    return lag_bytes(store) > LESSER(allowed, store->config->limits.memory_bytes / 2);
}

static bool lacks_room(const struct store *store, uint64_t bytes)
{
    return lag_bytes(store) + bytes > store->room_bytes;
}

/* Backpressure: replies slow down to the output's pace, and stop if it stops. What the log still
 * holds for the output is also why the room may be too little. With the mutex held. */
static void await_apply(struct store *store, uint64_t bytes)
{
    uint64_t until_us = 0;
    uint64_t seen = UINT64_MAX;
    store->is_awaiting_apply = true;
    while (!store->troubles &&
           (is_behind(store) || (lacks_room(store, bytes) && lag_bytes(store) > 0))) {
        if (store->applied != seen)
            until_us = clock_steady_us() + PATIENCE_US;
        store->stalled_at = seen = store->applied;
        if (clock_steady_us() < until_us)
            store_wait(store, &store->wake_commit, until_us);
        else
            store_begin_trouble(store, TROUBLE_BEHIND, "is output_dir blocked?");
    }
    store->is_awaiting_apply = false;
}

/* Decides whether there is room for a group of this size. With the mutex held. */
static void watch_room(struct store *store, uint64_t bytes)
{
    if (store->troubles == 0 && lag_bytes(store) == 0 &&
        lacks_room(store, GREATER(bytes, ROOM_BYTES_MIN))) {
        store_lack_room(store, LESSER(bytes, GROUP_BYTES));
    } else if (store_has_trouble(store, TROUBLE_SPACE) && store->measured_us > store->cramped_us &&
               !lacks_room(store, store->wanted_room_bytes)) {
        committer_skip_time(store->committer, clock_now());
        store_end_trouble(store, TROUBLE_SPACE);
    }
    if (store_has_trouble(store, TROUBLE_BEHIND) && store->applied != store->stalled_at &&
        !is_behind(store)) {
        committer_skip_time(store->committer, clock_now());
        store_end_trouble(store, TROUBLE_BEHIND);
    }
}

/* Waits for work. A sync costs as much CPU as dozens of requests, and senders who have just been
 * answered are about to send again; so if `expected` were at it a moment ago, it waits for that
 * many, but for no longer than a few syncs take. A lone sender never waits. With the mutex held. */
static void gather(struct store *store, size_t expected)
{
    uint64_t until_us = clock_steady_us() + LESSER(6 * store->sync_us, GATHER_US_MAX);
    store->awaited_count = expected;
    if (expected > 1 && !commit_group_is_ready(store, expected) && !store->stops_commit)
        store_wait(store, &store->wake_commit, until_us);
    store->awaited_count = 1;
    if (!store->submitted.first && !store->wants_tick && !store->stops_commit)
        store_wait(store, &store->wake_commit,
                   store->troubles ? clock_steady_us() + RETRY_US : UINT64_MAX);
    store->awaited_count = 0;
}

/* Moves the next group of submissions to `group`, and returns the size of their entries. */
static size_t take_group(struct store *store, struct queue *group)
{
    size_t bytes = queue_take(&store->submitted, GROUP_BYTES, group);
    for (const struct submission *each = group->first; each; each = each->next)
        store->submitted_count--;
    store->submitted_bytes -= bytes;
    return bytes;
}

static void commit_group(struct store *store, struct queue *group, bool wants_tick)
{
    const char *refusal = store->backend.intake.refusal(&store->backend.intake);
    /* A flush is the way out of a full disk, so the room that was kept is for it. */
    bool takes_flush = store->troubles == 1U << TROUBLE_SPACE;
    bool needs_frame = wants_tick && !refusal;
    for (struct submission *submission = group->first; submission; submission = submission->next) {
        submission_admit(submission, submission->is_flush && takes_flush ? NULL : refusal);
        needs_frame |= !submission->refusal && submission->entry.size > 0;
    }
    struct error reported;
    if (refusal)
        committer_skip_time(store->committer, clock_now());
    if (!needs_frame || commit_chain(store, group->first, &reported))
        return;
    for (struct submission *submission = group->first; submission; submission = submission->next)
        submission->refusal = trouble_text(TROUBLE_LOG);
}

/* Flushes go on to the apply thread; the rest are answered now. Returns how many submissions were
 * under way. */
static size_t answer_group(struct store *store, struct queue *group)
{
    struct queue answered;
    queue_init(&answered);
    size_t count = 0;
    pthread_mutex_lock(&store->mutex);
    for (struct submission *submission; (submission = queue_pop(group)); count++) {
        bool waits = submission->is_flush && submission->outcome == OUTCOME_STORED;
        if (submission->is_broken && submission->outcome != OUTCOME_STORED)
            *submission->is_broken = true;
        queue_push(waits ? &store->flushes : &answered, submission);
    }
    store->log_end = committer_end(store->committer);
    store->metrics->log_bytes = GREATER(store->log_end, store->checkpointed) - store->checkpointed;
    store->metrics->log_lag_bytes = lag_bytes(store);
    count += store->submitted_count;
    bool wakes_apply =
        !store->is_dozing || count <= 1 || store->flushes.first || lag_bytes(store) >= DOZE_BYTES;
    pthread_mutex_unlock(&store->mutex);

    for (const struct submission *each = answered.first; each; each = each->next)
        rejected_keep(store->rejected, each, store->metrics);
    queue_answer(&answered);
    if (wakes_apply)
        pthread_cond_signal(&store->wake_apply);
    return count;
}

void *commit_thread_run(void *argument)
{
    struct store *store = argument;
    uint64_t retry_us = 0;
    size_t expected = 0;
    for (bool is_last = false; !is_last;) {
        pthread_mutex_lock(&store->mutex);
        watch_room(store, 0);
        gather(store, expected);
        struct queue group;
        size_t bytes = take_group(store, &group);
        bool wants_tick = store->wants_tick || store->stops_commit;
        store->wants_tick = false;
        is_last = store->stops_commit && !store->submitted.first;
        if (store->new_config)
            committer_configure(store->committer, store->new_config);
        store->new_config = NULL;
        await_apply(store, bytes);
        watch_room(store, bytes);
        pthread_mutex_unlock(&store->mutex);

        struct error reported;
        if (store_has_trouble(store, TROUBLE_LOG) && clock_steady_us() >= retry_us) {
            commit_chain(store, NULL, &reported);
            retry_us = clock_steady_us() + RETRY_US;
        }
        commit_group(store, &group, wants_tick);
        expected = answer_group(store, &group);
    }
    return NULL;
}
