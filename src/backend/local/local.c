#include "backend/local/shared.h"

#include <inttypes.h>
#include <semaphore.h>

#include "config/schemas.h"
#include "entry/entry.h"
#include "util/alloc.h"
#include "util/log.h"

const char *trouble_text(enum trouble trouble)
{
#define X(constant, text) text,
    static const char *const texts[] = {TROUBLES(X)};
#undef X
    return texts[trouble];
}

/* Another thread may change the troubles between the reading and the writing. */
static void publish_readiness(struct store *store)
{
    bool is_ready;
    do
        store->metrics->ready = is_ready = store->troubles == 0;
    while (is_ready != (store->troubles == 0));
}

void store_begin_trouble(struct store *store, enum trouble trouble, const char *cause)
{
    if (store_has_trouble(store, trouble))
        return;
    store->troubles |= 1U << trouble;
    publish_readiness(store);
    log_message(LEVEL_ERROR, "refusing events, because %s: %s", trouble_text(trouble), cause);
}

void store_end_trouble(struct store *store, enum trouble trouble)
{
    unsigned bit = 1U << trouble;
    if (!(store->troubles & bit) || atomic_fetch_and(&store->troubles, ~bit) != bit)
        return;
    publish_readiness(store);
    log_message(LEVEL_INFO, "accepting events again");
}

void store_lack_room(struct store *store)
{
    store->cramped_us = clock_steady_us();
    store_begin_trouble(store, TROUBLE_SPACE,
                        "what is left is kept for the open sessions; move published files away, "
                        "or end the sessions with a flush");
}

void store_fail(struct store *store, enum trouble trouble, const struct error *error)
{
    store_begin_trouble(store, trouble, error->message);
    if (!is_disk_full(error))
        return;
    pthread_mutex_lock(&store->mutex);
    store_lack_room(store);
    pthread_mutex_unlock(&store->mutex);
}

static struct store *store_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct store, backend);
}

static void submit(struct intake *intake, struct submission *first)
{
    struct store *store = CONTAINER_OF(intake, struct store, backend.intake);
    pthread_mutex_lock(&store->mutex);
    for (struct submission *submission = first, *next; submission; submission = next) {
        next = submission->next;
        store->submitted_count++;
        store->submitted_bytes += submission->entry.size;
        queue_push(&store->submitted, submission);
    }
    bool wakes = store->awaited_count > 0 && commit_group_is_ready(store, store->awaited_count);
    if (wakes)
        store->awaited_count = 0;
    pthread_mutex_unlock(&store->mutex);
    if (wakes)
        pthread_cond_signal(&store->wake_commit);
}

static const char *refusal(struct intake *intake)
{
    unsigned troubles = CONTAINER_OF(intake, struct store, backend.intake)->troubles;
    return troubles ? trouble_text((enum trouble)__builtin_ctz(troubles)) : NULL;
}

static void store_free(struct store *store)
{
    runner_close(&store->runner);
    rejected_close(store->rejected);
    forecast_free(store->forecast);
    committer_free(store->committer);
    data_dir_close(store->data_dir);
    pthread_cond_destroy(&store->wake_commit);
    pthread_cond_destroy(&store->wake_apply);
    pthread_cond_destroy(&store->wake_watchdog);
    pthread_mutex_destroy(&store->mutex);
    free(store);
}

static bool open_log(struct store *store, struct error *error)
{
    struct wal_writer *writer = data_dir_check(store->data_dir, error);
    if (!writer)
        return false;
    store->runner =
        data_dir_runner(store->data_dir, wal_writer_end(writer), clock_now, store->metrics);
    store->committer = committer_new(writer, clock_now());
    if ((!data_dir_lock_output(store->data_dir, error) && !is_disk_full(error)) ||
        !data_dir_spare_foreign_temp_files(store->data_dir, store->runner.counted_from, error) ||
        !schemas_record(store->config, error))
        return false;
    store->forecast = forecast_new(store->config);
    committer_configure(store->committer, store->config);
    bool is_open = commit_chain(store, NULL, error) || is_disk_full(error);
    store->log_end = committer_end(store->committer);
    return is_open;
}

/* The replay runs on the apply thread, so that the sessions' memory is all in one malloc arena. */
static bool replay(struct store *store, struct error *error)
{
    thread_start(&store->apply_thread, "seqd-apply", apply_thread_run, store);
    pthread_mutex_lock(&store->mutex);
    while (!store->has_recovered)
        store_wait(store, &store->wake_commit, UINT64_MAX);
    bool has_stopped = store->stops_apply;
    pthread_mutex_unlock(&store->mutex);
    if (has_stopped) {
        pthread_join(store->apply_thread, NULL);
        *error = store->failure;
    }
    return !has_stopped;
}

static void advise(struct error *error)
{
    if (error->kind == ERROR_DAMAGE)
        error_append(
            error,
            "; restore data_dir from a backup, or run `seqd salvage` to recover what is readable");
}

struct barrier {
    struct submission submission;
    sem_t passed;
};

static void on_barrier_passed(struct submission *submission)
{
    sem_post(&CONTAINER_OF(submission, struct barrier, submission)->passed);
}

/* Settings that still wait for a frame would be overwritten by the next, and a request in flight
 * could then log a batch of a version that the log never had. Any frame takes them along. */
static bool await_frame(struct store *store, struct error *error)
{
    struct barrier barrier = {.submission.done = on_barrier_passed};
    sem_init(&barrier.passed, 0, 0);
    entry_add_tick(&barrier.submission.entry, 0, clock_wall_us() / 1000);
    submit(&store->backend.intake, &barrier.submission);
    while (sem_wait(&barrier.passed) != 0)
        assert(errno == EINTR);
    sem_destroy(&barrier.passed);
    buffer_free(&barrier.submission.entry);
    return barrier.submission.outcome == OUTCOME_STORED ||
           error_of_kind(error, ERROR_SYSTEM, "%s; reload again once events are accepted",
                         barrier.submission.refusal);
}

static bool prepare(struct backend *backend, const struct config *config, struct error *error)
{
    return schemas_check(config, error) && await_frame(store_of(backend), error) &&
           schemas_record(config, error);
}

static void configure(struct backend *backend, const struct config *config)
{
    struct store *store = store_of(backend);
    pthread_mutex_lock(&store->mutex);
    store->new_config = config;
    store->wants_tick = true;
    pthread_cond_signal(&store->wake_commit);
    pthread_mutex_unlock(&store->mutex);
}

static void compact(struct backend *backend)
{
    store_of(backend)->runner.wants_compaction = true;
}

static void stop_thread(struct store *store, pthread_t thread, bool *stops, pthread_cond_t *wake)
{
    pthread_mutex_lock(&store->mutex);
    *stops = true;
    pthread_cond_signal(wake);
    pthread_mutex_unlock(&store->mutex);
    pthread_join(thread, NULL);
}

static bool close_store(struct backend *backend, struct error *error)
{
    struct store *store = store_of(backend);
    stop_thread(store, store->commit_thread, &store->stops_commit, &store->wake_commit);
    stop_thread(store, store->watchdog, &store->stops_watchdog, &store->wake_watchdog);
    stop_thread(store, store->apply_thread, &store->stops_apply, &store->wake_apply);
    bool is_clean = !store->has_failed;
    if (!is_clean) {
        *error = store->failure;
        advise(error);
    }
    store_free(store);
    return is_clean;
}

static struct store *store_new(struct backend_setting setting)
{
    struct store *store = alloc_zeroed(1, sizeof *store);
    store->backend = (struct backend){{submit, refusal}, prepare, configure, compact, close_store};
    store->config = setting.config;
    store->metrics = setting.metrics;
    store->on_fatal = setting.on_fatal;
    store->context = setting.context;
    queue_init(&store->submitted);
    queue_init(&store->flushes);
    pthread_mutex_init(&store->mutex, NULL);
    condition_init(&store->wake_commit);
    condition_init(&store->wake_apply);
    condition_init(&store->wake_watchdog);
    return store;
}

struct backend *local_open(struct backend_setting setting, struct error *error)
{
    uint64_t started_us = clock_steady_us();
    struct store *store = store_new(setting);
    store->metrics->ready = 1;
    store->data_dir = data_dir_open(store->config, error);
    if (!store->data_dir || !open_log(store, error) || !replay(store, error)) {
        advise(error);
        store_free(store);
        return NULL;
    }
    log_message(LEVEL_INFO, "opened data_dir %s as node %s in %" PRIu64 " ms",
                store->data_dir->path, store->data_dir->output.node,
                (clock_steady_us() - started_us) / 1000);
    store->rejected =
        rejected_open(store->data_dir->rejected_folder, store->config->limits.rejected_bytes);
    committer_skip_time(store->committer, clock_now());
    thread_start(&store->commit_thread, "seqd-commit", commit_thread_run, store);
    thread_start(&store->watchdog, "seqd-watchdog", watchdog_run, store);
    return &store->backend;
}
