/* The commit thread: group commit. One write is in flight, and all that arrives meanwhile shares
 * the next. */
#include "backend/local/shared.h"

#include <inttypes.h>

#include "util/log.h"

/* The longest that a group waits for senders who are expected. */
#define GATHER_US_MAX 1500
/* The apply thread is left to doze while it is no further behind than this. */
#define DOZE_BYTES MIB
#define LAG_BYTES_MIN (32 * MIB)
/* The disk counts as tight once the log that is on its way needs this fraction of the room. */
#define TIGHT_DIVISOR 64
#define WARNING_SPACING_US 60000000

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
    return MAX(store->log_end, store->applied) - store->applied;
}

static bool is_behind(const struct store *store)
{
    /* Enough to go on through a checkpoint, which takes time in proportion to the state. More would
     * only lengthen a restart, and keep segments from being recycled. */
    uint64_t allowed = LAG_BYTES_MIN + store->metrics->state_memory_bytes;
    return lag_bytes(store) > MIN(allowed, store->config->limits.memory_bytes / 2);
}

/* The room for more log, once what the log still holds for the output has had its share. */
static uint64_t room_left(const struct store *store)
{
    uint64_t taken = lag_bytes(store) > 0 ? lag_bytes(store) + store->surplus_bytes : 0;
    return MAX(store->room_bytes, taken) - taken;
}

/* A number that grows while the apply thread gets anything done. One entry can keep it publishing
 * for minutes, so its position alone does not tell. */
static uint64_t apply_progress(const struct store *store)
{
    return store->applied + store->metrics->output_progress;
}

/* Backpressure: replies slow down to the output's pace, and stop if it stops. What the log still
 * holds for the output is also why the room may be too little. With the mutex held. */
static void await_apply(struct store *store, uint64_t bytes)
{
    uint64_t until_us = 0;
    uint64_t seen = UINT64_MAX;
    store->is_awaiting_apply = true;
    while (!store->troubles &&
           (is_behind(store) || (bytes > room_left(store) && lag_bytes(store) > 0))) {
        uint64_t progress = apply_progress(store);
        uint64_t now_us = clock_steady_us();
        if (progress != seen)
            until_us = now_us + PATIENCE_US;
        store->stalled_at = seen = progress;
        if (now_us < until_us)
            store_wait(store, &store->wake_commit, MIN(until_us, now_us + RETRY_US));
        else
            store_begin_trouble(store, TROUBLE_BEHIND, "is output_dir blocked?");
    }
    store->is_awaiting_apply = false;
}

/* Begins and ends the troubles that follow from the apply thread's figures. With the mutex held. */
static void watch_room(struct store *store)
{
    if (store->troubles == 0 && lag_bytes(store) == 0 && room_left(store) < ROOM_BYTES_MIN) {
        store_lack_room(store);
    } else if (store_has_trouble(store, TROUBLE_SPACE) && store->measured_us > store->cramped_us &&
               room_left(store) >= ROOM_BYTES_TO_RESUME) {
        committer_skip_time(store->committer, clock_now());
        store_end_trouble(store, TROUBLE_SPACE);
    }
    if (store_has_trouble(store, TROUBLE_BEHIND) && apply_progress(store) != store->stalled_at) {
        committer_skip_time(store->committer, clock_now());
        store_end_trouble(store, TROUBLE_BEHIND);
    }
}

/* Waits for work. A sync costs as much CPU as dozens of requests, and senders who have just been
 * answered are about to send again; so if `expected` were at it a moment ago, it waits for that
 * many, but for no longer than a few syncs take. A lone sender never waits. With the mutex held. */
static void gather(struct store *store, size_t expected)
{
    uint64_t until_us = clock_steady_us() + MIN(6 * store->sync_us, GATHER_US_MAX);
    store->awaited_count = expected;
    if (expected > 1 && !commit_group_is_ready(store, expected) && !store->stops_commit)
        store_wait(store, &store->wake_commit, until_us);
    store->awaited_count = 1;
    if (!store->submitted.first && !store->wants_tick && !store->stops_commit)
        store_wait(store, &store->wake_commit,
                   store->troubles ? clock_steady_us() + RETRY_US : UINT64_MAX);
    store->awaited_count = 0;
}

/* Moves the next group of submissions to `group`, and returns the size of their entries. On a tight
 * disk the group is smaller, so that a request is not refused for the size of the others. */
static size_t take_group(struct store *store, struct queue *group)
{
    size_t most_bytes = MIN(GROUP_BYTES, MAX(store->room_bytes / 4, ROOM_BYTES_MIN));
    size_t bytes = queue_take(&store->submitted, most_bytes, group);
    for (const struct submission *each = group->first; each; each = each->next)
        store->submitted_count--;
    store->submitted_bytes -= bytes;
    return bytes;
}

/* Sets the room that each submission needs, and returns the sum. With the mutex held, which it lets
 * go of meanwhile. */
static uint64_t weigh_group(struct store *store, struct queue *group, size_t bytes)
{
    bool is_tight = bytes > room_left(store) / TIGHT_DIVISOR;
    struct prospect open = store->prospect;
    uint64_t sum = 0;
    pthread_mutex_unlock(&store->mutex);
    for (struct submission *each = group->first; each; each = each->next) {
        struct slice entry = buffer_slice(&each->entry);
        uint64_t repeated = forecast_repeated_bytes(store->forecast, entry, &open, is_tight);
        /* Half of LOG_GROWTH is allowance for what records repeat. */
        each->room_bytes = MAX(entry.size, entry.size / 2 + repeated / LOG_GROWTH);
        sum += each->room_bytes;
    }
    pthread_mutex_lock(&store->mutex);
    return sum;
}

/* The disk still has room for others, so this is no trouble, and the server stays ready. */
static const char *refuse_for_size(struct store *store, const struct submission *submission)
{
    if (clock_steady_us() >= store->warn_after_us) {
        store->warn_after_us = clock_steady_us() + WARNING_SPACING_US;
        log_message(LEVEL_WARNING,
                    "refusing a request to stream %s that may need %" PRIu64
                    " bytes of disk, which is more than can be spared; smaller ones are accepted",
                    submission->stream, submission->room_bytes * LOG_GROWTH);
    }
    return "the disk has too little room for a request this large: send fewer events at a time";
}

/* Decides on each submission, and returns whether any has something for the log. */
static bool admit_group(struct store *store, struct queue *group, const char *refusal,
                        uint64_t room_bytes)
{
    /* A flush is the way out of a full disk, so the room that was kept is for it. */
    bool takes_flush = store->troubles == 1U << TROUBLE_SPACE;
    bool has_entries = false;
    for (struct submission *each = group->first; each; each = each->next) {
        bool is_batch = each->stream && !each->is_flush;
        each->was_too_much = !refusal && is_batch && each->room_bytes > room_bytes;
        if (each->was_too_much)
            submission_admit(each, refuse_for_size(store, each));
        else
            submission_admit(each, each->is_flush && takes_flush ? NULL : refusal);
        if (each->refusal && each->is_broken)
            *each->is_broken = true;
        if (each->refusal)
            continue;
        room_bytes -= MIN(each->room_bytes, room_bytes);
        store->surplus_bytes += each->room_bytes - each->entry.size;
        has_entries |= each->entry.size > 0;
    }
    return has_entries;
}

static void commit_group(struct store *store, struct queue *group, bool wants_tick,
                         uint64_t room_bytes)
{
    const char *refusal = store->backend.intake.refusal(&store->backend.intake);
    bool needs_frame = admit_group(store, group, refusal, room_bytes) || (wants_tick && !refusal);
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
    for (const struct submission *each = group->first; each; each = each->next)
        rejected_keep(store->rejected, each, store->metrics);

    pthread_mutex_lock(&store->mutex);
    watchdog_end_write(store);
    for (struct submission *submission; (submission = queue_pop(group)); count++) {
        bool waits = submission->is_flush && submission->outcome == OUTCOME_STORED;
        if (submission->is_broken && submission->outcome != OUTCOME_STORED)
            *submission->is_broken = true;
        queue_push(waits ? &store->flushes : &answered, submission);
    }
    store->log_end = committer_end(store->committer);
    store->metrics->log_bytes = MAX(store->log_end, store->checkpointed) - store->checkpointed;
    store->metrics->log_lag_bytes = lag_bytes(store);
    count += store->submitted_count;
    bool wakes_apply =
        !store->is_dozing || count <= 1 || store->flushes.first || lag_bytes(store) >= DOZE_BYTES;
    pthread_mutex_unlock(&store->mutex);

    queue_answer(&answered);
    if (wakes_apply)
        pthread_cond_signal(&store->wake_apply);
    return count;
}

/* With the mutex held. */
static void take_config(struct store *store)
{
    if (!store->new_config)
        return;
    committer_configure(store->committer, store->new_config);
    forecast_free(store->forecast);
    store->forecast = forecast_new(store->new_config);
    store->new_config = NULL;
}

/* Gives the rejected events their room, and returns the next group's. With the mutex held. */
static uint64_t share_out_room(struct store *store)
{
    if (lag_bytes(store) == 0)
        store->surplus_bytes = 0;
    if (store->fitted_us != store->measured_us)
        rejected_fit(store->rejected, room_left(store) * LOG_GROWTH);
    store->fitted_us = store->measured_us;
    return room_left(store);
}

void *commit_thread_run(void *argument)
{
    struct store *store = argument;
    uint64_t retry_us = 0;
    size_t expected = 0;
    for (bool is_last = false; !is_last;) {
        pthread_mutex_lock(&store->mutex);
        watch_room(store);
        gather(store, expected);
        struct queue group;
        size_t bytes = take_group(store, &group);
        bool wants_tick = store->wants_tick || store->stops_commit;
        store->wants_tick = false;
        is_last = store->stops_commit && !store->submitted.first;
        take_config(store);
        await_apply(store, weigh_group(store, &group, bytes));
        watch_room(store);
        uint64_t room_bytes = share_out_room(store);
        watchdog_begin_write(store);
        pthread_mutex_unlock(&store->mutex);

        struct error reported;
        if (store_has_trouble(store, TROUBLE_LOG) && clock_steady_us() >= retry_us) {
            commit_chain(store, NULL, &reported);
            retry_us = clock_steady_us() + RETRY_US;
        }
        commit_group(store, &group, wants_tick, room_bytes);
        expected = answer_group(store, &group);
    }
    return NULL;
}
