/* The owner: follows the partitions that the group has given to this node, and keeps their time.
 *
 * Its one thread takes a lease on each (lease.h), passes it the messages that are read, and steps
 * its runner (partition/runner.h) every STEP_US. After a failure it takes the lease anew, and reads
 * again from the checkpoint. A compaction keeps the lease, and the reader goes on where it was.
 *
 * A partition's clock is the ticks in its log, so whoever replays it closes the same sessions. Only
 * its owner sends ticks that let time pass, and each is short. Thus a pause, a change of owner or
 * a broker's absence counts for almost nothing, and neither does a former owner's last tick.
 *
 * An offset alone proves nothing, since a topic can be truncated or made anew and then refilled. So
 * the owner reads the last applied message again, and compares it, when it takes a partition and
 * when messages resume after a silence. Offsets that the reader passes over are no gap: they belong
 * to transactions' markers and aborted messages, and one that retention has removed is an error. */
#pragma once

#include "backend/kafka/shared.h"

/* The thread's function. Its argument is the struct kafka. */
void *owner_run(void *argument);
