/* A partition: a reader of one log, the sessions that its entries make, and their output.
 *
 * It follows the log on disk, so running and recovering are the same code, and a slow output
 * queues nothing in memory. It has one answer to every failure: close it, and open it again, which
 * is what happens after a crash. It reads no clock, and belongs to one thread. */
#pragma once

#include "store/data_dir.h"

struct partition;

/* Publishes what the last run left. The metrics count only what happens from `counted_from` on in
 * the log, so that a replay counts nothing twice. */
struct partition *partition_open(const struct data_dir *data_dir, uint64_t counted_from,
                                 struct moment now, struct metrics *metrics, struct error *error);
/* Writes nothing. */
void partition_close(struct partition *partition);

/* Applies a bounded stretch of the log, which is durable up to `log_end`, and publishes the files
 * that are due. */
bool partition_advance(struct partition *partition, uint64_t log_end, struct moment now,
                       struct error *error);
/* Before a clean stop: publishes every closed sequence. */
bool partition_finish(struct partition *partition, struct error *error);

/* Everything before this position has been applied, and each flush there is complete. */
uint64_t partition_position(const struct partition *partition);
/* When the log should get a tick, even if no event comes; or UINT64_MAX. */
uint64_t partition_tick_due_us(const struct partition *partition);
/* When partition_advance() will have a file to publish; or UINT64_MAX. */
uint64_t partition_rotation_due_us(const struct partition *partition);
