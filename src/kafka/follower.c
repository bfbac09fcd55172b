#include "kafka/follower.h"

#include "kafka/messages.h"
#include "session/entry.h"

#define CHECKPOINT_LOG_BYTES (16 * MIB)
/* A checkpoint must stay far ahead of the topic's retention, however little arrives. */
#define CHECKPOINT_AGE_US 300000000

/* The log is said to end with the message in hand, so that is the frame. */
static bool next_frame(struct tail *tail, uint64_t end, struct error *error)
{
    (void)error;
    tail->next = (struct bookmark){end, tail->next.offset + 1};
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

static bool leave_to_retention(struct tail *tail, uint64_t position, bool recycle,
                               struct error *error)
{
    (void)tail, (void)position, (void)recycle, (void)error;
    return true;
}

static void leave_open(struct tail *tail)
{
    (void)tail;
}

bool follower_open(struct follower *follower, struct metrics *counters, struct error *error)
{
    follower->gauges = metrics_new();
    follower->tail = (struct tail){{0}, next_frame, next_entry, leave_to_retention, leave_open};
    struct partition_home home = {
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
    follower->partition = partition_follow(&home, &follower->tail, follower->lease.reached_position,
                                           clock_now(), error);
    return follower->partition != NULL;
}

void follower_close(struct follower *follower)
{
    partition_close(follower->partition);
    metrics_free(follower->gauges);
    follower->partition = NULL;
    follower->gauges = NULL;
}

bool follower_apply(struct follower *follower, struct slice message, bool *has_flushed,
                    struct error *error)
{
    *has_flushed = false;
    if (!message_open(message, &follower->entries, error))
        return false;
    for (struct cursor rest = follower->entries; cursor_left(&rest) > 0;)
        *has_flushed |= cursor_sized(&rest).data[0] == ENTRY_FLUSH;
    return partition_advance(follower->partition, follower->tail.next.position + message.size,
                             clock_now(), error);
}
