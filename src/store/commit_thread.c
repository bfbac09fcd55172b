/* The commit thread: group commit. One write is in flight, and all that arrives meanwhile shares
 * the next. */
#include "store/shared.h"
#include "util/report.h"

/* A frame is read back whole, so it is kept small, unless one entry is larger. */
#define GROUP_BYTES (2 * MIB)
/* How long senders are kept waiting for an output that does not move, before they are refused. */
#define PATIENCE_US 3000000

bool commit_chain(struct store *store, struct submission *first, struct error *error)
{
    struct moment now = clock_now();
    if (store->troubles)
        committer_skip_time(store->committer, now);
    if (!committer_commit(store->committer, first, now, error)) {
        store_begin_trouble(store, TROUBLE_LOG, error->message);
        return false;
    }
    histogram_observe(&store->metrics->sync_duration, clock_steady_us() - now.steady_us);
    store_end_trouble(store, TROUBLE_LOG);
    return true;
}

static bool is_behind(const struct store *store)
{
    return store->log_end > store->applied + store->config->limits.memory_bytes / 2;
}

/* Backpressure: replies slow down to the output's pace, and stop if it stops. */
static void await_apply(struct store *store)
{
    uint64_t until_us = clock_steady_us() + PATIENCE_US;
    store->is_awaiting_apply = true;
    for (uint64_t seen = store->applied; is_behind(store) && !store->troubles;) {
        store_wait(store, &store->wake_commit, until_us);
        if (store->applied != seen)
            until_us = clock_steady_us() + PATIENCE_US;
        else if (clock_steady_us() >= until_us)
            store_begin_trouble(store, TROUBLE_BEHIND, "is output_dir blocked?");
        seen = store->applied;
    }
    store->is_awaiting_apply = false;
}

/* Moves the next group of submissions to `group`, and returns the size of their entries. */
static size_t take_group(struct store *store, struct queue *group)
{
    size_t bytes = 0;
    queue_init(group);
    while (store->submitted.first &&
           (bytes == 0 || bytes + store->submitted.first->entry.size <= GROUP_BYTES)) {
        bytes += store->submitted.first->entry.size;
        queue_push(group, queue_pop(&store->submitted));
    }
    return bytes;
}

static void keep_rejected(struct store *store, const struct submission *submission)
{
    struct error error;
    size_t lost =
        rejected_add(store->rejected, submission->stream, buffer_slice(&submission->rejected_lines),
                     clock_wall_us() / 1000, &error);
    if (lost > 0)
        metrics_of_stream(store->metrics, submission->stream)->rejected_unkept += lost;
    if (lost > 0 && !store->is_losing_rejected)
        report(REPORT_WARNING, "rejected events are not being kept: %s", error.message);
    store->is_losing_rejected = lost > 0;
}

static void commit_group(struct store *store, struct queue *group, bool needs_frame)
{
    const char *refusal = store->intake.refusal(&store->intake);
    for (struct submission *submission = group->first; submission; submission = submission->next) {
        submission->outcome = refusal ? OUTCOME_REFUSED : OUTCOME_STORED;
        submission->refusal = refusal ? refusal : trouble_text(TROUBLE_LOG);
    }
    struct error reported;
    if (refusal)
        committer_skip_time(store->committer, clock_now());
    else if (needs_frame)
        commit_chain(store, group->first, &reported);
}

/* Flushes go on to the apply thread; the rest are answered now. */
static void answer_group(struct store *store, struct queue *group)
{
    struct queue answered;
    queue_init(&answered);
    pthread_mutex_lock(&store->mutex);
    for (struct submission *submission; (submission = queue_pop(group));) {
        bool waits = submission->is_flush && submission->outcome == OUTCOME_STORED;
        queue_push(waits ? &store->flushes : &answered, submission);
    }
    store->log_end = committer_end(store->committer);
    store->metrics->log_bytes = store->log_end;
    pthread_mutex_unlock(&store->mutex);

    for (struct submission *submission; (submission = queue_pop(&answered));) {
        /* A request that is refused will come again, and bring its bad events with it. */
        bool is_final = submission->outcome == OUTCOME_STORED || submission->entry.size == 0;
        if (submission->rejected_lines.size > 0 && is_final)
            keep_rejected(store, submission);
        submission->done(submission);
    }
    pthread_cond_signal(&store->wake_apply);
}

/* Tries the log again, and notices an output that has caught up. */
static void retry(struct store *store, bool is_still_behind)
{
    struct error reported;
    committer_skip_time(store->committer, clock_now());
    if (!is_still_behind)
        store_end_trouble(store, TROUBLE_BEHIND);
    if (store_has_trouble(store, TROUBLE_LOG))
        commit_chain(store, NULL, &reported);
}

void *commit_thread_run(void *argument)
{
    struct store *store = argument;
    uint64_t retry_us = 0;
    for (bool is_last = false; !is_last;) {
        pthread_mutex_lock(&store->mutex);
        if (!store->submitted.first && !store->wants_tick && !store->stops_commit)
            store_wait(store, &store->wake_commit, store->troubles ? retry_us : UINT64_MAX);
        if (is_behind(store))
            await_apply(store);
        struct queue group;
        bool needs_frame =
            take_group(store, &group) > 0 || store->wants_tick || store->stops_commit;
        bool is_still_behind = is_behind(store);
        is_last = store->stops_commit && !store->submitted.first;
        store->wants_tick = false;
        pthread_mutex_unlock(&store->mutex);

        if (store->troubles && clock_steady_us() >= retry_us) {
            retry(store, is_still_behind);
            retry_us = clock_steady_us() + RETRY_US;
        }
        commit_group(store, &group, needs_frame);
        answer_group(store, &group);
    }
    return NULL;
}
