/* Live reads: the last steps of an open session, as a record.
 *
 * The steps are gathered from the session's past (past.h) and from its open part or its runs. They
 * are then filled, sorted, divided at gaps and encoded by the functions that do so for the files.
 * A read changes nothing but scratch memory, so the log need not know of it. */
#pragma once

#include "schema/live.h"
#include "util/buffer.h"

struct sessions;

/* False if the key has no open session. Otherwise it adds the record to `to`. */
bool sessions_read(struct sessions *all, const struct live_query *query, struct buffer *to,
                   uint64_t *step_count);
