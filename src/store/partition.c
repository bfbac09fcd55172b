#include "store/partition.h"

#include "session/entry.h"
#include "session/sessions.h"
#include "util/alloc.h"

#define STRETCH_BYTES (2 * MIB)
/* Damage to the last frame looks like a torn write, so a batch does not stay last for long. */
#define TICK_AFTER_BATCH_MS 1000
/* At most this much of a session's idle time is forgotten in a crash. */
#define TICK_WHILE_WAITING_MS 10000

struct partition {
    const struct data_dir *data_dir;
    struct metrics *metrics;
    struct log_reader *reader;
    struct sessions *sessions;
    struct output *output;
    uint64_t counted_from;

    uint64_t ticked_us;
    bool ends_with_batch;
};

static void take_sequence(void *context, const struct sequence *sequence)
{
    output_add(((struct partition *)context)->output, sequence);
}

static void retire_stream(void *context, const struct stream *stream)
{
    output_retire(((struct partition *)context)->output, stream);
}

struct partition *partition_open(const struct data_dir *data_dir, uint64_t counted_from,
                                 struct moment now, struct metrics *metrics, struct error *error)
{
    struct partition *partition = alloc_zeroed(1, sizeof *partition);
    partition->data_dir = data_dir;
    partition->metrics = metrics;
    partition->counted_from = counted_from;
    partition->ticked_us = now.steady_us;
    partition->sessions = sessions_new((struct sink){take_sequence, retire_stream, partition});
    partition->reader = log_reader_open(&data_dir->log, 0);
    partition->output = output_open(&data_dir->output, 0, now, metrics, error);
    if (partition->output)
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
    log_reader_close(partition->reader);
    free(partition);
}

static void update_metrics(struct partition *partition)
{
    bool is_news = partition_position(partition) > partition->counted_from;
    struct tally tally;
    for (size_t i = 0; sessions_tally(partition->sessions, i, &tally); i++) {
        struct stream_metrics *metrics = metrics_of_stream(partition->metrics, tally.stream);
        struct backlog backlog = output_backlog(partition->output, tally.stream);
        metrics->sessions_open = tally.sessions_open;
        metrics->steps_pending = tally.steps_open + backlog.steps;
        metrics->oldest_unpublished_us = backlog.oldest_us;
        if (!is_news)
            continue;
        metrics->incomplete += tally.recent.incomplete;
        for (size_t reason = 0; reason < CLOSE_REASON_COUNT; reason++)
            if (tally.recent.closed[reason] > 0)
                metrics->closed[reason] += tally.recent.closed[reason];
    }
    partition->metrics->state_memory_bytes =
        sessions_memory_bytes(partition->sessions) + output_memory_bytes(partition->output);
}

static bool apply_frame(struct partition *partition, uint64_t log_end, struct moment now,
                        struct error *error)
{
    if (!log_reader_next_frame(partition->reader, log_end, error))
        return false;
    output_advance(partition->output, now, partition_position(partition));
    partition->ticked_us = now.steady_us;
    for (struct slice entry; log_reader_next_entry(partition->reader, &entry);) {
        if (!sessions_apply(partition->sessions, entry, error))
            return false;
        partition->ends_with_batch = entry.data[0] == ENTRY_BATCH;
        if (entry.data[0] == ENTRY_FLUSH)
            output_seal(partition->output, true);
    }
    return true;
}

bool partition_advance(struct partition *partition, uint64_t log_end, struct moment now,
                       struct error *error)
{
    uint64_t start = partition_position(partition);
    uint64_t stop = LESSER(log_end, start + STRETCH_BYTES);
    if (start < partition->counted_from)
        stop = LESSER(stop, partition->counted_from);
    output_advance(partition->output, now, start);
    while (partition_position(partition) < stop)
        if (!apply_frame(partition, log_end, now, error))
            return false;

    output_seal(partition->output, false);
    if (output_needs_commit(partition->output) && !output_commit(partition->output, error))
        return false;
    update_metrics(partition);
    return true;
}

bool partition_finish(struct partition *partition, struct error *error)
{
    output_seal(partition->output, true);
    return output_commit(partition->output, error);
}

uint64_t partition_position(const struct partition *partition)
{
    return log_reader_position(partition->reader);
}

uint64_t partition_tick_due_us(const struct partition *partition)
{
    uint64_t wait_ms = sessions_next_due_ms(partition->sessions);
    if (wait_ms == UINT64_MAX && !partition->ends_with_batch)
        return UINT64_MAX;
    uint64_t most_ms = partition->ends_with_batch ? TICK_AFTER_BATCH_MS : TICK_WHILE_WAITING_MS;
    return partition->ticked_us + 1000 * LESSER(wait_ms, most_ms);
}

uint64_t partition_rotation_due_us(const struct partition *partition)
{
    return output_due_us(partition->output);
}
