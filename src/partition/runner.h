/* The runner: takes one partition through its whole life, a step at a time.
 *
 * The local backend, each of Kafka's partitions and the simulation all call runner_step(), so they
 * share these rules:
 *
 *   Apply.    A step opens the partition if it is closed, and applies a bounded stretch of the log.
 *             The partition publishes files and writes checkpoints as they fall due.
 *   Fail.     After any failure the partition is closed, and nothing more is written. Opening it
 *             again is the same as starting after a crash, so there is one way to recover.
 *   Recover.  A failed system call may work later, so the caller steps again at `retry_us`. A
 *             replay may write nothing, and so proves nothing: the runner counts as recovered only
 *             once it has caught up and then saved. Any other failure, such as damage, is final.
 *   Compact.  Saving the sessions and loading them again packs them in memory. This happens on
 *             request, and when they still hold memory that a lowered limit now forbids.
 *
 * The runner has no thread, never sleeps, and takes the time from a clock that it is given. The
 * caller decides when to step, and what a failure means to senders. It belongs to one thread. */
#pragma once

#include "partition/partition.h"

struct runner {
    /* The caller sets these, and zeroes the rest. */
    struct partition_options options;
    struct moment (*clock)(void);
    bool (*before_open)(void *context, struct error *error); /* may be NULL */
    void *context;
    /* The metrics have counted the log up to here, so a replay must not count it again. */
    uint64_t counted_from;

    struct partition *partition;   /* NULL while it is closed */
    bool is_recovering;            /* it has failed, and has not yet proved that it works again */
    bool is_broken;                /* the last failure was one that no retry can mend */
    uint64_t retry_us;             /* a closed partition is best not opened before this */
    _Atomic bool wants_compaction; /* any thread may set it */
    uint64_t compact_after_us;
};

/* Does a bounded amount of work on a log that is durable up to `log_end`. A compaction takes long
 * and writes to the disk, so it waits for a step that `may_compact`. */
bool runner_step(struct runner *runner, uint64_t log_end, bool may_compact, struct error *error);

/* Opens the partition without applying anything, for a caller that must know where to read from. */
bool runner_open(struct runner *runner, struct error *error);
/* Publishes every closed sequence and writes a checkpoint. The partition must be open. */
bool runner_save(struct runner *runner, struct error *error);
/* The calls above end in this when they fail. Call it for a failure that the runner cannot see, or
 * to correct the kind of one that it saw. Returns false. */
bool runner_fail(struct runner *runner, const struct error *error);
/* Writes nothing. The runner can be opened again. */
void runner_close(struct runner *runner);
