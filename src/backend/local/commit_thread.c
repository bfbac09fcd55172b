#include "backend/local/commit_thread.h"

/* The longest that a group waits for senders who are expected. */
#define GATHER_US_MAX 1500

/* Writes one frame with the chain of submissions, which may be empty. */
static bool commit(struct commit_thread *thread, struct submission *first, struct error *error)
{
    struct moment now = clock_now();
    if (thread->refusals->bits)
        committer_skip_time(&thread->committer, now);
    if (!committer_commit(&thread->committer, first, now, error)) {
        refusals_begin_for_error(thread->refusals, REFUSAL_LOG, error);
        return false;
    }
    admission_note_log_end(&thread->admission, thread->committer.end);
    thread->sync_us = clock_steady_us() - now.steady_us;
    histogram_observe(&thread->metrics->sync_duration, thread->sync_us);
    refusals_end(thread->refusals, REFUSAL_LOG);
    return true;
}

static void configure(struct commit_thread *thread, const struct config *config)
{
    committer_configure(&thread->committer, config);
    admission_outdate_reads(&thread->admission);
    forecast_free(thread->admission.forecast);
    thread->admission.forecast = forecast_new(config);
}

static void update_admission(struct commit_thread *thread)
{
    if (admission_update(&thread->admission))
        committer_skip_time(&thread->committer, clock_now());
}

static void take_group(struct commit_thread *thread, size_t expected, struct commit_group *group)
{
    struct admission *admission = &thread->admission;
    uint64_t now_us = clock_steady_us();
    update_admission(thread);
    commit_queue_wait(thread->queue, expected, now_us + MIN(6 * thread->sync_us, GATHER_US_MAX),
                      thread->refusals->bits ? now_us + REFUSAL_RETRY_US : UINT64_MAX);
    update_admission(thread);
    /* On a tight disk the group is smaller, so that no request is refused for the others' size. */
    uint64_t most_bytes = MAX(admission->report.partition.room_bytes / 4, ROOM_BYTES_MIN);
    commit_queue_take(thread->queue, MIN(most_bytes, GROUP_BYTES), group);
    if (group->new_config)
        configure(thread, group->new_config);
    config_free(group->new_config);
    admission_wait(admission, group);
    update_admission(thread);
    if (thread->fitted_us != admission->report.partition.measured_us)
        rejected_fit(thread->rejected, admission_room_bytes(admission) * LOG_GROWTH);
    thread->fitted_us = admission->report.partition.measured_us;
}

static void write_group(struct commit_thread *thread, struct commit_group *group)
{
    unsigned refusal_bits = thread->refusals->bits;
    bool needs_frame = admission_decide(&thread->admission, group, refusal_bits) ||
                       (group->wants_tick && !refusal_bits);
    if (refusal_bits)
        committer_skip_time(&thread->committer, clock_now());
    struct error logged;
    bool has_failed = needs_frame && !commit(thread, group->submissions.first, &logged);
    for (struct submission *each = group->submissions.first; each; each = each->next) {
        if (has_failed && each->outcome != OUTCOME_STORED)
            submission_fail(each, each->outcome, refusals_text(1U << REFUSAL_LOG));
        rejected_keep(thread->rejected, each, thread->metrics);
    }
}

/* Returns how many submissions were under way, in the group or behind it. */
static size_t answer_group(struct commit_thread *thread, struct commit_group *group)
{
    struct queue answered = {0};
    struct queue flushes = {0};
    size_t count = thread->queue->count;
    for (struct submission *each; (each = queue_pop(&group->submissions)); count++)
        queue_push(each->is_flush && each->outcome == OUTCOME_STORED ? &flushes : &answered, each);
    bool wakes = progress_set_log_end(thread->progress, thread->committer.end, &flushes, count > 1);
    queue_answer(&answered);
    if (wakes) /* only now, so that the senders get a core first */
        pthread_cond_signal(&thread->progress->wake_apply);
    return count;
}

static void *run(void *argument)
{
    struct commit_thread *thread = argument;
    struct commit_group group = {0};
    uint64_t retry_us = 0;
    for (size_t expected = 0; !group.is_last;) {
        take_group(thread, expected, &group);
        watchdog_set_writing(&thread->watchdog, true);
        if (refusals_have(thread->refusals, REFUSAL_LOG) && clock_steady_us() >= retry_us) {
            struct error logged;
            commit(thread, NULL, &logged);
            retry_us = clock_steady_us() + REFUSAL_RETRY_US;
        }
        write_group(thread, &group);
        if (watchdog_set_writing(&thread->watchdog, false))
            committer_skip_time(&thread->committer, clock_now());
        expected = answer_group(thread, &group);
    }
    return NULL;
}

bool commit_thread_prepare(struct commit_thread *thread, const struct config *config,
                           struct error *error)
{
    thread->admission = (struct admission){thread->progress, thread->refusals, thread->metrics,
                                           .memory_limit_bytes = config->limits.memory_bytes};
    configure(thread, config);
    bool is_stored = commit(thread, NULL, error);
    thread->progress->report.log_end = thread->committer.end;
    return is_stored;
}

void commit_thread_start(struct commit_thread *thread)
{
    committer_skip_time(&thread->committer, clock_now());
    watchdog_start(&thread->watchdog, thread->refusals, thread->progress);
    thread_start(&thread->id, "seqd-commit", run, thread);
}

void commit_thread_stop(struct commit_thread *thread)
{
    commit_queue_request(thread->queue, COMMIT_STOP, NULL);
    pthread_join(thread->id, NULL);
    watchdog_stop(&thread->watchdog);
}
