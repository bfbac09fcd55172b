#include "backend/local/stopped.h"

#include "backend/local/committer.h"
#include "partition/checkpoint.h"

static bool apply_log(struct runner *runner, uint64_t end, struct error *error)
{
    do {
        if (!runner_step(runner, end, false, error))
            return false;
    } while (partition_position(runner->partition) < end);
    return true;
}

/* Each entry is applied before the next is logged, so a full disk need only hold one. */
static bool erase(struct committer *committer, struct runner *runner, struct buffer entry,
                  struct error *error)
{
    struct submission submission = {.entry = entry, .is_flush = true};
    struct moment now = clock_now();
    committer_skip_time(committer, now);
    return committer_commit(committer, &submission, now, error) &&
           apply_log(runner, committer->end, error);
}

bool stopped_erase(struct data_dir *data_dir, const struct buffer *entries, size_t count,
                   uint64_t *sessions, struct error *error)
{
    struct committer committer = {.writer = data_dir_check(data_dir, error)};
    if (!committer.writer)
        return false;
    uint64_t end = wal_writer_end(committer.writer);
    struct metrics *metrics = metrics_new();
    struct runner runner = data_dir_runner(data_dir, end, clock_now, metrics);
    bool done = data_dir_lock_output(data_dir, error) &&
                data_dir_spare_foreign_temp_files(data_dir, end, error) &&
                wal_writer_repair(committer.writer, error) && apply_log(&runner, end, error);
    for (size_t i = 0; done && i < count; i++)
        done = erase(&committer, &runner, entries[i], error);
    /* A replay may have begun files for other streams, which a stopped server does not leave. */
    done = done && runner_save(&runner, error);
    *sessions = 0;
    for (const struct stream_metrics *each = metrics->streams; each; each = each->next)
        *sessions += each->sessions_erased;
    runner_close(&runner);
    metrics_free(metrics);
    committer_release(&committer);
    return done;
}

static void drop_sequence(void *context, const struct sequence *sequence)
{
    (void)context, (void)sequence;
}

static void retire_nothing(void *context, const struct stream *stream)
{
    (void)context, (void)stream;
}

static bool replay(const struct data_dir *data_dir, uint64_t end, struct sessions *all,
                   struct error *error)
{
    struct checkpoint checkpoint;
    if (!checkpoint_load(data_dir->checkpoint_path, &checkpoint, all, error))
        return false;
    struct wal_reader reader = {.dir = data_dir->log, .position = checkpoint.position};
    bool done = true;
    while (done && reader.position < end) {
        done = wal_reader_next_frame(&reader, end, error);
        for (struct slice entry; done && wal_reader_next_entry(&reader, &entry);)
            done = sessions_apply(all, entry, error);
    }
    wal_reader_close(&reader);
    return done;
}

/* Those since the last call. */
static uint64_t count_erased(struct sessions *all)
{
    uint64_t count = 0;
    struct session_stats stats;
    for (size_t i = 0; sessions_stats(all, i, &stats); i++)
        count += stats.recent.erased;
    return count;
}

bool stopped_count(struct data_dir *data_dir, const struct buffer *entries, size_t count,
                   uint64_t *sessions, struct error *error)
{
    struct wal_writer *writer = data_dir_check(data_dir, error);
    if (!writer)
        return false;
    struct sessions *all =
        sessions_new((struct sink){.take = drop_sequence, .retire = retire_nothing});
    bool done = replay(data_dir, wal_writer_end(writer), all, error);
    count_erased(all);
    for (size_t i = 0; done && i < count; i++)
        done = sessions_apply(all, buffer_slice(&entries[i]), error);
    *sessions = count_erased(all);
    sessions_free(all);
    wal_writer_close(writer);
    return done;
}
