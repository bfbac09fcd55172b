#include "store/shared.h"

#include <inttypes.h>
#include <semaphore.h>
#include <time.h>

#include "session/entry.h"
#include "store/schemas.h"
#include "util/alloc.h"
#include "util/report.h"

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
    report(REPORT_ERROR, "refusing events, because %s: %s", trouble_text(trouble), cause);
}

void store_end_trouble(struct store *store, enum trouble trouble)
{
    unsigned bit = 1U << trouble;
    if (!(store->troubles & bit) || atomic_fetch_and(&store->troubles, ~bit) != bit)
        return;
    publish_readiness(store);
    report(REPORT_INFO, "accepting events again");
}

void store_lack_room(struct store *store, uint64_t bytes)
{
    store->cramped_us = clock_steady_us();
    /* Asking for more than was missing keeps a disk at the edge from flapping. */
    store->wanted_room_bytes = 2 * ROOM_BYTES_MIN + bytes;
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
    store_lack_room(store, 0);
    pthread_mutex_unlock(&store->mutex);
}

void store_wait(struct store *store, pthread_cond_t *condition, uint64_t until_us)
{
    struct timespec until = {(time_t)(until_us / 1000000), (long)(until_us % 1000000 * 1000)};
    if (until_us == UINT64_MAX)
        pthread_cond_wait(condition, &store->mutex);
    else
        pthread_cond_timedwait(condition, &store->mutex, &until);
}

void queue_answer(struct queue *queue)
{
    while (queue->first) {
        struct queue same;
        struct submission *first = queue->first;
        queue_init(&same);
        queue_init(queue);
        for (struct submission *submission = first, *next; submission; submission = next) {
            next = submission->next;
            queue_push(submission->home == first->home ? &same : queue, submission);
        }
        first->done(first);
    }
}

static void submit(struct intake *intake, struct submission *first)
{
    struct store *store = CONTAINER_OF(intake, struct store, intake);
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
    unsigned troubles = CONTAINER_OF(intake, struct store, intake)->troubles;
    return troubles ? trouble_text((enum trouble)__builtin_ctz(troubles)) : NULL;
}

static struct store *store_new(const struct config *config, struct metrics *metrics)
{
    struct store *store = alloc_zeroed(1, sizeof *store);
    store->intake = (struct intake){submit, refusal};
    store->config = config;
    store->metrics = metrics;
    queue_init(&store->submitted);
    queue_init(&store->flushes);
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_mutex_init(&store->mutex, NULL);
    pthread_cond_init(&store->wake_commit, &steady);
    pthread_cond_init(&store->wake_apply, &steady);
    pthread_condattr_destroy(&steady);
    return store;
}

static void store_free(struct store *store)
{
    partition_close(store->partition);
    rejected_close(store->rejected);
    committer_free(store->committer);
    data_dir_close(store->data_dir);
    pthread_cond_destroy(&store->wake_commit);
    pthread_cond_destroy(&store->wake_apply);
    pthread_mutex_destroy(&store->mutex);
    free(store);
}

static bool open_log(struct store *store, struct error *error)
{
    struct log_writer *writer = data_dir_check(store->data_dir, error);
    if (!writer)
        return false;
    store->counted_from = log_writer_end(writer);
    store->committer = committer_new(writer, clock_now());
    if (!schemas_record(store->config, error))
        return false;
    committer_configure(store->committer, store->config);
    bool is_open = commit_chain(store, NULL, error) || is_disk_full(error);
    store->log_end = committer_end(store->committer);
    return is_open;
}

static void start_thread(pthread_t *thread, const char *name, void *(*run)(void *), void *store)
{
    int result = pthread_create(thread, NULL, run, store);
    if (result != 0) {
        report(REPORT_ERROR, "cannot start a thread: %s", strerror(result));
        abort();
    }
    pthread_setname_np(*thread, name);
}

/* The replay runs on the apply thread, so that the sessions' memory is all in one malloc arena. */
static bool replay(struct store *store, struct error *error)
{
    start_thread(&store->apply_thread, "seqd-apply", apply_thread_run, store);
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

struct store *store_open(const struct config *config, struct metrics *metrics,
                         void (*on_fatal)(void *context), void *context, struct error *error)
{
    uint64_t started_us = clock_steady_us();
    struct store *store = store_new(config, metrics);
    store->on_fatal = on_fatal;
    store->context = context;
    metrics->ready = 1;
    store->data_dir = data_dir_open(config, error);
    if (!store->data_dir || !open_log(store, error) || !replay(store, error)) {
        advise(error);
        store_free(store);
        return NULL;
    }
    report(REPORT_INFO, "opened data_dir %s as node %s in %" PRIu64 " ms", store->data_dir->path,
           store->data_dir->output.node, (clock_steady_us() - started_us) / 1000);
    store->rejected =
        rejected_open(store->data_dir->rejected_folder, config->limits.rejected_bytes);
    committer_skip_time(store->committer, clock_now());
    start_thread(&store->commit_thread, "seqd-commit", commit_thread_run, store);
    return store;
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
    submit(&store->intake, &barrier.submission);
    while (sem_wait(&barrier.passed) != 0)
        assert(errno == EINTR);
    sem_destroy(&barrier.passed);
    buffer_free(&barrier.submission.entry);
    return barrier.submission.outcome == OUTCOME_STORED ||
           error_of_kind(error, ERROR_SYSTEM, "%s; reload again once events are accepted",
                         barrier.submission.refusal);
}

bool store_prepare(struct store *store, const struct config *config, struct error *error)
{
    return schemas_check(config, error) && await_frame(store, error) &&
           schemas_record(config, error);
}

void store_configure(struct store *store, const struct config *config)
{
    pthread_mutex_lock(&store->mutex);
    store->new_config = config;
    store->wants_tick = true;
    pthread_cond_signal(&store->wake_commit);
    pthread_mutex_unlock(&store->mutex);
}

void store_compact(struct store *store)
{
    store->wants_compaction = true;
}

struct intake *store_intake(struct store *store)
{
    return &store->intake;
}

static void stop_thread(struct store *store, pthread_t thread, bool *stops, pthread_cond_t *wake)
{
    pthread_mutex_lock(&store->mutex);
    *stops = true;
    pthread_cond_signal(wake);
    pthread_mutex_unlock(&store->mutex);
    pthread_join(thread, NULL);
}

bool store_close(struct store *store, struct error *error)
{
    stop_thread(store, store->commit_thread, &store->stops_commit, &store->wake_commit);
    stop_thread(store, store->apply_thread, &store->stops_apply, &store->wake_apply);
    bool is_clean = !store->has_failed;
    if (!is_clean) {
        *error = store->failure;
        advise(error);
    }
    store_free(store);
    return is_clean;
}
