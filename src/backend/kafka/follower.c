#include "backend/kafka/follower.h"

#include "backend/kafka/messages.h"
#include "entry/entry.h"

#define CHECKPOINT_LOG_BYTES (16 * MIB)
/* A checkpoint must stay far ahead of the topic's retention, however little arrives. */
#define CHECKPOINT_AGE_US 300000000

/* follower_apply() passes the end of its message as the end of the log, so that is the frame. */
static bool next_frame(struct tail *tail, uint64_t end, struct error *error)
{
    (void)error;
    tail->next = (struct log_location){end, tail->next.offset + 1};
    return true;
}

static bool next_entry(struct tail *tail, struct slice *entry)
{
    struct cursor *entries = &CONTAINER_OF(tail, struct follower, tail)->entries;
    if (cursor_left(entries) == 0)
        return false;
    *entry = cursor_sized(entries);
    return true;
}

static bool save_fingerprint(void *context, struct error *error)
{
    struct follower *follower = context;
    if (follower->last.position == follower->saved_position)
        return true;
    follower->saved_position = follower->last.position;
    return fingerprint_save(&follower->last, follower->lease.fingerprint_path.text, error);
}

static bool load_fingerprint(struct follower *follower, struct error *error)
{
    if (!fingerprint_load(&follower->last, follower->lease.fingerprint_path.text, error))
        return false;
    if (follower->last.position < follower->tail.next.position)
        follower->last = (struct fingerprint){0};
    follower->saved_position = follower->last.position;
    return true;
}

bool follower_open(struct follower *follower, struct file_writer *file_writer,
                   struct metrics *counters, struct error *error)
{
    follower->last = (struct fingerprint){0};
    follower->saved_position = 0;
    follower->lease.output.file_writer = file_writer;
    follower->lease.output.before_commit = save_fingerprint;
    follower->lease.output.context = follower;
    follower->gauges = metrics_new();
    follower->tail = (struct tail){.next_frame = next_frame, .next_entry = next_entry};
    struct runner *runner = &follower->runner;
    runner->options = (struct partition_options){
        .tail = &follower->tail,
        .folder = follower->lease.folder.text,
        .checkpoint_path = follower->lease.checkpoint_path.text,
        .output = &follower->lease.output,
        .checkpoint_log_bytes = CHECKPOINT_LOG_BYTES,
        .quiet_log_bytes = CHECKPOINT_LOG_BYTES / 4,
        .checkpoint_age_us = CHECKPOINT_AGE_US,
        .slack_bytes = MIB,
        .counters = counters,
        .gauges = follower->gauges,
    };
    runner->clock = clock_now;
    runner->counted_from = MAX(runner->counted_from, follower->lease.reached_position);
    return runner_open(runner, error) && load_fingerprint(follower, error);
}

void follower_close(struct follower *follower)
{
    runner_close(&follower->runner);
    metrics_free(follower->gauges);
    follower->gauges = NULL;
}

bool follower_apply(struct follower *follower, struct topic_message message, bool *has_flushed,
                    struct error *error)
{
    *has_flushed = false;
    follower->tail.next.offset = message.offset;
    if (!message_open(message.bytes, &follower->entries, error))
        return false;
    for (struct cursor rest = follower->entries; cursor_left(&rest) > 0;) {
        struct slice entry = cursor_sized(&rest);
        *has_flushed |= entry_is_flush(entry) || entry_is_erase(entry);
    }
    uint64_t end = follower->tail.next.position + message.bytes.size;
    if (end > follower->last.position)
        follower->last = (struct fingerprint){end, message.offset, message.time_ms,
                                              fingerprint_hash(message.bytes)};
    /* The first fingerprint is saved at once. Otherwise a topic that was made anew could pass for
     * this one until the first commit. */
    return (follower->saved_position > 0 || save_fingerprint(follower, error)) &&
           runner_step(&follower->runner, end, false, error);
}
