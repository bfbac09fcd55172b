/* The promise for a stream that has `window` in some version.
 *
 * Leaving out overlap, a session's records hold a stretch of its key's steps, each once. A window
 * is full, sorted and without a gap, and its overlap is the end of an earlier one. No step sorts
 * among those of another record unless it is late, and a late one has a cause. */
#pragma once

#include "evidence.h"

/* The parts are those of one session. It fills in `progress`. */
void windows_check(struct model *model, const struct part *parts, size_t count,
                   struct progress *progress);
