/* A partition: a reader of one log, the sessions that its entries make, and their output.
 *
 * It follows the log as stored, so running and recovering are the same code, and a slow output
 * queues nothing in memory. For the same reason it can simply stop to write a checkpoint: replies
 * go on meanwhile. After any failure it must be closed, and opening it again is the same as
 * starting after a crash; runner.h does that. It reads no clock, and belongs to one thread. */
#pragma once

#include "output/output.h"
#include "session/live.h"
#include "session/sessions.h"
#include "wal/tail.h"

/* How much disk a byte of log is taken to need: itself, and its share of checkpoint and record. */
#define LOG_GROWTH 8

struct partition;

/* What a partition reads, where it keeps its files, and when it writes a checkpoint. All that this
 * points to must outlive it. */
struct partition_options {
    struct tail *tail;
    const char *folder;
    const char *checkpoint_path;
    const struct output_place *output;
    uint64_t checkpoint_log_bytes; /* the least log that is worth one on a busy server */
    uint64_t quiet_log_bytes;      /* the same on a quiet one */
    uint64_t checkpoint_age_us;    /* older log is worth one at any size; 0 for no such rule */
    uint64_t slack_bytes;          /* of disk, kept free beyond what the open sessions need */
    struct metrics *counters;
    struct metrics *gauges; /* the same, unless there are other partitions */
};

/* Loads the checkpoint, and publishes what the last run left. The metrics
 * count only what happens from `counted_from` on in the log, so that a replay counts nothing twice.
 */
struct partition *partition_open(const struct partition_options *options, uint64_t counted_from,
                                 struct moment now, struct error *error);
/* Writes nothing. */
void partition_close(struct partition *partition);

/* Applies a bounded stretch of the log, which is durable up to `log_end`; publishes the files that
 * are due; and writes a checkpoint if one is. */
bool partition_advance(struct partition *partition, uint64_t log_end, struct moment now,
                       struct error *error);
/* Publishes every closed sequence, writes a checkpoint, and frees all the disk space that it can.
 */
bool partition_save(struct partition *partition, struct error *error);

/* Whether it holds memory that a lowered limit forbids, and that a compaction would give back. */
bool partition_is_oversized(const struct partition *partition);

/* Everything before this position has been applied, and each flush there is complete. So is each
 * erase: its stream's files are published, there is a later checkpoint, and the older log is gone.
 */
uint64_t partition_position(const struct partition *partition);

/* How far the sources had read by then. */
const struct offset_table *partition_offsets(const struct partition *partition);

/* Reads an open session as sessions_read() does. */
bool partition_read(struct partition *partition, const struct live_query *query, struct buffer *to,
                    uint64_t *step_count);

struct partition_report {
    uint64_t applied;      /* its position */
    uint64_t checkpointed; /* where a replay would start */
    /* How much log may follow before the disk could fill. It leaves a reserve for a checkpoint and
     * for the records of all open sessions, so that a full disk cannot lock them in. */
    uint64_t room_bytes;
    uint64_t measured_us;     /* when the disks were last measured for that */
    struct prospect prospect; /* the output of the open sessions, if they all ended now */
};

struct partition_report partition_report(const struct partition *partition);

/* When the log should get a tick, even if no event comes; or UINT64_MAX. */
uint64_t partition_tick_due_us(const struct partition *partition);
/* When partition_advance() should be called, even if the log has not grown. */
uint64_t partition_due_us(const struct partition *partition);
