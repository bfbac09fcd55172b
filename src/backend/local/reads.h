/* Live reads: they wait here until the apply thread has applied all that was acknowledged before
 * they came. That thread then answers them between two of its steps, since only it may look at the
 * sessions. */
#pragma once

#include "backend/local/progress.h"

/* Any thread may call these. The second refuses the reads whose deadline has passed. */
void reads_submit(struct progress *progress, struct submission *read);
void reads_expire(struct progress *progress);

/* For the apply thread: answers those that are due, for a bounded time, so that reads cannot keep
 * the log from being applied. It refuses them if the partition is NULL after a failure. */
void reads_answer(struct progress *progress, struct partition *partition);
