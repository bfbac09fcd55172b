#include "partition/partition.h"

#include "entry/entry.h"
#include "output/day_end.h"
#include "partition/checkpoint.h"
#include "util/alloc.h"

#define STRETCH_BYTES (2 * MIB)
/* Damage to the last frame would pass for a torn write, so a tick soon follows each last batch. */
#define TICK_AFTER_BATCH_MS 1000
/* At most this much of a session's idle time is forgotten in a crash. */
#define TICK_WHILE_WAITING_MS 10000
/* After this long without a batch, a smaller log is worth a checkpoint. */
#define QUIET_US 5000000
#define MEASURE_US 500000

struct partition {
    struct partition_options options;
    struct sessions *sessions;
    struct output *output;
    uint64_t counted_from;
    uint64_t reported_commits; /* the output's count, when the metrics were last updated */

    struct checkpoint checkpoint;
    uint64_t dirty_since_us; /* when the log first went beyond the checkpoint */
    bool has_spares;
    bool has_shrunk;      /* new settings made the state smaller than a replay would find it */
    bool has_newer_entry; /* a control entry newer than version 1 has come since the checkpoint */
    bool has_erased;      /* the checkpoint and the log before it still hold erased sessions */

    uint64_t free_bytes; /* on the fuller disk, when last measured */
    uint64_t measured_us;
    uint64_t measured_position;
    uint64_t measured_added_bytes; /* what the output had been given by then */

    uint64_t batch_us;
    uint64_t ticked_us;
    bool ends_with_batch;
    int64_t today; /* by the clock, when it was last advanced */
};

static void take_sequence(void *context, const struct sequence *sequence)
{
    output_add(((struct partition *)context)->output, sequence);
}

static void archive_event(void *context, const struct raw_event *event)
{
    output_add_raw(((struct partition *)context)->output, event);
}

static void keep_served(void *context, const struct stream *stream,
                        const struct served_record *record, int64_t wall_ms)
{
    output_add_served(((struct partition *)context)->output, stream, stream->version, record,
                      wall_ms);
}

static void retire_stream(void *context, const struct stream *stream)
{
    struct partition *partition = context;
    if (partition->output)
        output_retire(partition->output, stream);
}

static bool measure_disks(struct partition *partition, struct moment now, struct error *error)
{
    struct disk_space data;
    struct disk_space output;
    if (!folder_measure(partition->options.folder, &data, error) ||
        !folder_measure(partition->options.output->output_dir, &output, error))
        return false;
    const struct disk_space *fuller = data.free_bytes < output.free_bytes ? &data : &output;
    partition->options.gauges->disk_free_bytes = partition->free_bytes = fuller->free_bytes;
    partition->options.gauges->disk_size_bytes = fuller->size_bytes;
    partition->measured_us = now.steady_us;
    partition->measured_position = partition_position(partition);
    partition->measured_added_bytes = output_added_bytes(partition->output);
    return true;
}

static bool release_log(struct partition *partition, bool recycle, struct error *error)
{
    struct tail *tail = partition->options.tail;
    partition->has_spares = recycle;
    return !tail->release || tail->release(tail, partition->checkpoint.position, recycle, error);
}

static bool recover(struct partition *partition, struct moment now, struct error *error)
{
    const struct partition_options *options = &partition->options;
    struct checkpoint *checkpoint = &partition->checkpoint;
    /* The checkpoint's name must be durable before any log is given up for it. */
    if (!checkpoint_load(options->checkpoint_path, checkpoint, partition->sessions, error) ||
        !folder_sync(options->folder, error) || !release_log(partition, false, error))
        return false;
    options->gauges->checkpoint_bytes = checkpoint->size;
    partition->options.tail->next = (struct log_location){checkpoint->position, checkpoint->offset};
    partition->output =
        output_open(options->output, checkpoint->sequences, now, options->counters, error);
    if (!partition->output)
        return false;
    output_note_day(partition->output, sessions_wall_ms(partition->sessions));
    return measure_disks(partition, now, error);
}

struct partition *partition_open(const struct partition_options *options, uint64_t counted_from,
                                 struct moment now, struct error *error)
{
    struct partition *partition = alloc_zeroed(1, sizeof *partition);
    partition->options = *options;
    partition->counted_from = counted_from;
    partition->today = day_of_ms(now.wall_us / 1000);
    partition->ticked_us = partition->batch_us = now.steady_us;
    partition->sessions = sessions_new(
        (struct sink){take_sequence, retire_stream, partition, archive_event, keep_served});
    if (recover(partition, now, error))
        return partition;
    partition_close(partition);
    return NULL;
}

void partition_close(struct partition *partition)
{
    if (!partition)
        return;
    output_close(partition->output);
    sessions_free(partition->sessions);
    if (partition->options.tail->close)
        partition->options.tail->close(partition->options.tail);
    free(partition);
}

/* The disk reserve. It is asked in full of both data_dir and output_dir, which usually share a
 * disk. */
static uint64_t reserved_bytes(const struct partition *partition)
{
    struct prospect prospect = sessions_prospect(partition->sessions);
    return partition->options.slack_bytes + sessions_memory_bytes(partition->sessions) +
           prospect.bytes + prospect.files * partition->options.output->file_bytes +
           output_owed_bytes(partition->output);
}

/* What may have been taken of the disk since it was measured. */
static uint64_t unmeasured_bytes(const struct partition *partition)
{
    uint64_t log_bytes = partition_position(partition) - partition->measured_position;
    uint64_t record_bytes = output_added_bytes(partition->output) - partition->measured_added_bytes;
    return MAX(LOG_GROWTH * log_bytes, log_bytes + record_bytes);
}

static uint64_t room_bytes(const struct partition *partition)
{
    uint64_t taken = reserved_bytes(partition) + unmeasured_bytes(partition);
    return partition->free_bytes > taken ? (partition->free_bytes - taken) / LOG_GROWTH : 0;
}

static void count(struct stream_metrics *counters, const struct session_stats *stats)
{
    counters->duplicates += stats->recent.duplicates;
    counters->sessions_erased += stats->recent.erased;
    counters->ids_dropped += stats->recent.ids_dropped;
    counters->incomplete += stats->recent.incomplete;
    counters->breaks += stats->recent.runs.breaks;
    counters->unwindowed_steps += stats->recent.unwindowed_steps;
    counters->late_steps += stats->recent.late_steps;
    counters->late_values += stats->recent.late_values;
    if (stats->recent.runs.steps > 0)
        gap_check_add(&counters->gap_check, &stats->recent.runs);
    for (size_t reason = 0; reason < CLOSE_REASON_COUNT; reason++)
        if (stats->recent.closed[reason] > 0)
            counters->closed[reason] += stats->recent.closed[reason];
}

static void report_stream(struct partition *partition, const struct session_stats *stats)
{
    struct stream_metrics *stream = metrics_of_stream(partition->options.gauges, stats->stream);
    struct backlog backlog = output_backlog(partition->output, stats->stream);
    if (partition_position(partition) > partition->counted_from)
        count(metrics_of_stream(partition->options.counters, stats->stream), stats);
    stream->sessions_open = stats->sessions_open;
    stream->runs_open = stats->runs_open;
    stream->ids = stats->ids;
    stream->steps_pending = stats->steps_open + backlog.steps;
    stream->oldest_unpublished_us = backlog.oldest_us;
}

/* A stream's backlog grows only when its sessions change, but a commit may have published any. */
static void update_metrics(struct partition *partition)
{
    struct metrics *gauges = partition->options.gauges;
    struct session_stats stats;
    if (partition->reported_commits != output_commit_count(partition->output))
        for (size_t i = 0; sessions_stats(partition->sessions, i, &stats); i++)
            report_stream(partition, &stats);
    partition->reported_commits = output_commit_count(partition->output);
    while (sessions_changed_stats(partition->sessions, &stats))
        report_stream(partition, &stats);
    gauges->disk_reserved_bytes = reserved_bytes(partition);
    gauges->session_memory_bytes = sessions_memory_bytes(partition->sessions);
    gauges->state_memory_bytes =
        sessions_memory_bytes(partition->sessions) + output_memory_bytes(partition->output);
}

static void flush_output(struct partition *partition, struct slice entry)
{
    struct cursor from = cursor_of(entry);
    struct flush_entry flush = entry_take_flush(&from);
    if (flush.stream.size > 0)
        output_seal_stream(partition->output, flush.stream);
    else
        output_flush(partition->output, flush.closes_all, partition_position(partition));
}

/* The sessions have dropped the keys. What was closed earlier is published, so that `seqd erase`
 * finds it in the files, and the checkpoint that ends this step replaces all that held the rest. */
static void note_erase(struct partition *partition, struct slice entry)
{
    struct cursor from = cursor_of(entry);
    struct slice stream = entry_take_erase(&from).stream;
    output_seal_stream(partition->output, stream);
    metrics_forget_samples(partition->options.counters, stream);
    partition->has_erased = true;
}

static bool apply_frame(struct partition *partition, uint64_t log_end, struct moment now,
                        struct error *error)
{
    struct tail *tail = partition->options.tail;
    if (partition_position(partition) == partition->checkpoint.position)
        partition->dirty_since_us = now.steady_us;
    if (!tail->next_frame(tail, log_end, error))
        return false;
    output_advance(partition->output, now, partition_position(partition));
    partition->ticked_us = now.steady_us;
    for (struct slice entry; tail->next_entry(tail, &entry);) {
        size_t state_bytes = sessions_memory_bytes(partition->sessions);
        if (!sessions_apply(partition->sessions, entry, error))
            return false;
        if (entry.data[0] == ENTRY_SETTINGS || entry.data[0] == ENTRY_NODE_SETTINGS ||
            entry.data[0] == ENTRY_RULES)
            partition->has_shrunk |= sessions_memory_bytes(partition->sessions) < state_bytes;
        partition->ends_with_batch = entry.data[0] == ENTRY_BATCH ||
                                     entry.data[0] == ENTRY_BUNDLE || entry.data[0] == ENTRY_SERVED;
        /* A newer batch comes only from a config that older nodes could not run. */
        partition->has_newer_entry |= !partition->ends_with_batch && entry_version(entry) > 1;
        if (partition->ends_with_batch)
            partition->batch_us = now.steady_us;
        if (entry_is_flush(entry))
            flush_output(partition, entry);
        if (entry_is_erase(entry))
            note_erase(partition, entry);
    }
    output_note_day(partition->output, sessions_wall_ms(partition->sessions));
    return true;
}

static bool save_checkpoint(struct partition *partition, bool recycle, struct error *error)
{
    struct checkpoint checkpoint = {
        .position = partition_position(partition),
        .offset = partition->options.tail->next.offset,
        .sequences = output_sequence_count(partition->output),
    };
    if (!output_commit(partition->output, error))
        return false;
    if (checkpoint.position > partition->checkpoint.position) {
        if (!checkpoint_save(partition->options.checkpoint_path, &checkpoint, partition->sessions,
                             error))
            return false;
        partition->checkpoint = checkpoint;
        partition->options.counters->checkpoints++;
        partition->options.gauges->checkpoint_bytes = checkpoint.size;
    }
    partition->has_shrunk = partition->has_newer_entry = partition->has_erased = false;
    partition->measured_us = 0;
    return release_log(partition, recycle, error);
}

/* A checkpoint is written only for more log than it will itself take, which bounds its cost. */
static bool checkpoint_if_due(struct partition *partition, struct moment now, struct error *error)
{
    uint64_t log_bytes = partition_position(partition) - partition->checkpoint.position;
    uint64_t state_bytes = sessions_memory_bytes(partition->sessions);
    uint64_t least_bytes = partition->options.checkpoint_log_bytes;
    bool is_tight = room_bytes(partition) < least_bytes;
    bool is_quiet = now.steady_us >= partition->batch_us + QUIET_US;
    uint64_t age_us = partition->options.checkpoint_age_us;
    bool is_old =
        age_us > 0 && log_bytes > 0 && now.steady_us >= partition->dirty_since_us + age_us;
    /* After shrinking, each start would replay through more memory than the limit now allows. And
     * a node of an older release that takes the partition over must start behind a newer entry. */
    if (is_old || partition->has_shrunk || partition->has_erased ||
        (partition->has_newer_entry && partition->options.output->is_leased))
        return save_checkpoint(partition, false, error);
    if (is_tight || is_quiet) {
        if (log_bytes >= MAX(partition->options.quiet_log_bytes, state_bytes))
            return save_checkpoint(partition, false, error);
        return !partition->has_spares || release_log(partition, false, error);
    }
    return log_bytes < MAX(least_bytes, 3 * state_bytes) || save_checkpoint(partition, true, error);
}

static bool apply_frames(struct partition *partition, uint64_t log_end, struct moment now,
                         struct error *error)
{
    uint64_t start = partition_position(partition);
    uint64_t stop = start + 1 + MIN(room_bytes(partition) / 4, STRETCH_BYTES);
    if (start < partition->counted_from)
        stop = MIN(stop, partition->counted_from);
    output_advance(partition->output, now, start);
    while (partition_position(partition) < MIN(stop, log_end))
        if (!apply_frame(partition, log_end, now, error))
            return false;
    return true;
}

static bool measure_if_due(struct partition *partition, struct moment now, struct error *error)
{
    bool is_due = partition->measured_us == 0 ||
                  now.steady_us >= partition->measured_us + MEASURE_US ||
                  unmeasured_bytes(partition) > room_bytes(partition);
    return !is_due || measure_disks(partition, now, error);
}

/* A day is over once the log says so, since the events that are still to be applied come later.
 * Markers wait while the disk is full, so that they do not take the open sessions' reserve. */
static bool mark_days(struct partition *partition, struct error *error)
{
    int64_t wall_ms = sessions_wall_ms(partition->sessions);
    if (!output_has_days_to_mark(partition->output, wall_ms) || room_bytes(partition) == 0)
        return true;
    struct names streams = {0};
    sessions_list_streams(partition->sessions, &streams);
    bool done = output_mark_days(partition->output, wall_ms, &streams, error);
    names_free(&streams);
    return done;
}

bool partition_advance(struct partition *partition, uint64_t log_end, struct moment now,
                       struct error *error)
{
    partition->today = day_of_ms(now.wall_us / 1000);
    if (!apply_frames(partition, log_end, now, error) || !measure_if_due(partition, now, error))
        return false;
    /* With no room left, all that can be is published, since only moving files away makes room. */
    output_seal(partition->output,
                room_bytes(partition) < partition->options.slack_bytes / LOG_GROWTH);
    if ((output_needs_commit(partition->output) && !output_commit(partition->output, error)) ||
        !mark_days(partition, error) || !checkpoint_if_due(partition, now, error) ||
        !measure_if_due(partition, now, error))
        return false;
    update_metrics(partition);
    return true;
}

bool partition_save(struct partition *partition, struct error *error)
{
    output_seal(partition->output, true);
    return save_checkpoint(partition, false, error);
}

bool partition_is_oversized(const struct partition *partition)
{
    return sessions_are_oversized(partition->sessions);
}

struct partition_report partition_report(const struct partition *partition)
{
    return (struct partition_report){partition_position(partition), partition->checkpoint.position,
                                     room_bytes(partition), partition->measured_us,
                                     sessions_prospect(partition->sessions)};
}

bool partition_read(struct partition *partition, const struct live_query *query, struct buffer *to,
                    uint64_t *step_count)
{
    return sessions_read(partition->sessions, query, to, step_count);
}

uint64_t partition_position(const struct partition *partition)
{
    return partition->options.tail->next.position;
}

const struct offset_table *partition_offsets(const struct partition *partition)
{
    return sessions_offsets(partition->sessions);
}

uint64_t partition_tick_due_us(const struct partition *partition)
{
    int64_t wall_ms = sessions_wall_ms(partition->sessions);
    if (wall_ms != 0 && day_of_ms(wall_ms) != partition->today)
        return partition->ticked_us;
    uint64_t wait_ms = sessions_next_due_ms(partition->sessions);
    if (wait_ms == UINT64_MAX && !partition->ends_with_batch)
        return UINT64_MAX;
    uint64_t most_ms = partition->ends_with_batch ? TICK_AFTER_BATCH_MS : TICK_WHILE_WAITING_MS;
    return partition->ticked_us + 1000 * MIN(wait_ms, most_ms);
}

uint64_t partition_due_us(const struct partition *partition)
{
    uint64_t rotation_us = output_due_us(partition->output);
    return MIN(rotation_us, partition->measured_us + MEASURE_US);
}
