/* Memory: keeps the sessions and the ids within their share of the logged limits.memory.
 *
 * Ids beyond a quarter of the limit are dropped, oldest first. Beyond the share, the quietest
 * session is cut, and then rests: it keeps its context and its number. Resting sessions are ended
 * once they hold half of what is left, or many keys would leave no room for any step. */
#pragma once

#include "session/stream_state.h"
#include "util/shares.h"

void memory_relieve(struct sessions *all);
/* Forgets the ids that are older than the stream's dedupe_window. */
void memory_expire_ids(struct stream_state *stream_state);

static inline bool memory_has_too_many_ids(const struct sessions *all)
{
    return all->id_bytes > share_for_ids(all->memory_limit_bytes);
}

static inline bool memory_is_exceeded(const struct sessions *all)
{
    return all->session_bytes + all->id_bytes > share_for_state(all->memory_limit_bytes);
}

static inline void memory_enforce(struct sessions *all)
{
    if (memory_has_too_many_ids(all) || memory_is_exceeded(all))
        memory_relieve(all);
}
