#include "backend/local/local.h"

#include <inttypes.h>

#include "backend/local/apply_thread.h"
#include "backend/local/commit_thread.h"
#include "backend/local/data_dir.h"
#include "backend/local/reads.h"
#include "config/schemas.h"
#include "entry/entry.h"
#include "util/alloc.h"
#include "util/log.h"

struct local_backend {
    struct backend backend;
    struct data_dir *data_dir;
    struct commit_queue queue;
    struct progress progress;
    struct refusals refusals;
    struct commit_thread commit;
    struct apply_thread apply;
};

static struct local_backend *local_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct local_backend, backend);
}

static void submit(struct intake *intake, struct submission *first)
{
    commit_queue_submit(&CONTAINER_OF(intake, struct local_backend, backend.intake)->queue, first);
}

static const char *refusal(struct intake *intake)
{
    return refusals_text(CONTAINER_OF(intake, struct local_backend, backend.intake)->refusals.bits);
}

static void read_live(struct intake *intake, struct submission *submission)
{
    reads_submit(&CONTAINER_OF(intake, struct local_backend, backend.intake)->progress, submission);
}

static void advise(struct error *error)
{
    if (error->kind == ERROR_DAMAGE)
        error_append(
            error,
            "; restore data_dir from a backup, or run `seqd salvage` to recover what is readable");
}

/* Waits until a frame has been written, which takes along any settings that are not yet logged.
 * Otherwise the next reload would overwrite them, and a request in flight could log a batch of a
 * schema version that the log never had. */
static bool await_frame(struct backend *backend, struct error *error)
{
    struct submission barrier = {0};
    entry_add_tick(&barrier.entry, 0, clock_wall_us() / 1000);
    intake_submit_and_wait(&backend->intake, &barrier);
    buffer_free(&barrier.entry);
    return barrier.outcome == OUTCOME_STORED ||
           error_of_kind(error, ERROR_SYSTEM, "%s; reload again once events are accepted",
                         barrier.refusal);
}

static bool prepare(struct backend *backend, const struct config *config, struct error *error)
{
    return schemas_check(config, error) && await_frame(backend, error) &&
           schemas_record(config, error);
}

static void configure(struct backend *backend, const struct config *config)
{
    commit_queue_request(&local_of(backend)->queue, COMMIT_TICK, config);
}

static void compact(struct backend *backend)
{
    local_of(backend)->apply.runner.wants_compaction = true;
}

static const struct offset_table *offsets_at_start(struct backend *backend)
{
    const struct apply_thread *apply = &local_of(backend)->apply;
    return apply->has_start_offsets ? &apply->start_offsets : NULL;
}

static void local_free(struct local_backend *local)
{
    offset_table_release(&local->apply.start_offsets);
    rejected_close(local->commit.rejected);
    forecast_free(local->commit.admission.forecast);
    committer_release(&local->commit.committer);
    data_dir_close(local->data_dir);
    free(local);
}

static bool close_backend(struct backend *backend, struct error *error)
{
    struct local_backend *local = local_of(backend);
    commit_thread_stop(&local->commit);
    bool is_clean = apply_thread_stop(&local->apply, error);
    if (!is_clean)
        advise(error);
    local_free(local);
    return is_clean;
}

/* A full disk is waited out, even at the start. Other failures there are mistakes in the setup. */
static bool open_log(struct local_backend *local, struct backend_setting setting,
                     struct error *error)
{
    struct wal_writer *writer = data_dir_check(local->data_dir, error);
    if (!writer)
        return false;
    uint64_t end = wal_writer_end(writer);
    local->commit =
        (struct commit_thread){&local->queue, &local->progress, &local->refusals, setting.metrics,
                               .committer = {writer, .ticked_us = clock_steady_us()}};
    local->apply = (struct apply_thread){
        &local->queue,
        &local->progress,
        &local->refusals,
        setting,
        .runner = data_dir_runner(local->data_dir, end, clock_now, setting.metrics),
        .start_end = end};
    return (data_dir_lock_output(local->data_dir, error) || error_is_full_disk(error)) &&
           data_dir_spare_foreign_temp_files(local->data_dir, end, error) &&
           schemas_record(setting.config, error) &&
           (commit_thread_prepare(&local->commit, setting.config, error) ||
            error_is_full_disk(error));
}

struct backend *local_open(struct backend_setting setting, struct error *error)
{
    uint64_t started_us = clock_steady_us();
    struct local_backend *local = alloc_zeroed(1, sizeof *local);
    local->backend = (struct backend){
        .intake = {submit, refusal, .read = read_live},
        .prepare = prepare,
        .configure = configure,
        .compact = compact,
        .close = close_backend,
        .offsets_at_start = offsets_at_start,
    };
    local->refusals = (struct refusals){setting.metrics, .mutex = PTHREAD_MUTEX_INITIALIZER};
    local->queue = COMMIT_QUEUE_EMPTY;
    local->progress =
        (struct progress){setting.metrics, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER,
                          .mutex = PTHREAD_MUTEX_INITIALIZER};
    setting.metrics->ready = true;
    local->data_dir = data_dir_open(setting.config, error);
    if (!local->data_dir || !open_log(local, setting, error) ||
        !apply_thread_start(&local->apply, error)) {
        advise(error);
        local_free(local);
        return NULL;
    }
    log_message(LEVEL_INFO, "opened data_dir %s as node %s in %" PRIu64 " ms",
                local->data_dir->path, local->data_dir->output.node,
                (clock_steady_us() - started_us) / 1000);
    local->commit.rejected = rejected_open(setting.config);
    commit_thread_start(&local->commit);
    return &local->backend;
}
