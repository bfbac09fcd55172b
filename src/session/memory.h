/* The memory budget of the sessions.
 *
 * Sessions and remembered ids may use a fixed fraction of limits.memory. Running out cuts a
 * session, and a replay must cut it at the same step. So the limit is the one in the log, and
 * use is never measured: it is counted with the stated sizes of session_rules.h. The fractions
 * below are those of version 1.
 *
 * The budget is enforced after every event, and after every window that falls due, since its
 * overlap grows by the held values that it takes:
 *
 *   1. While ids and producers take more than a quarter of the limit, the oldest is forgotten.
 *   2. While they and the sessions take more than half of it, the session that has been quiet
 *      longest gives way. An active one is cut, and then rests: it has no steps, but keeps its
 *      context, its held values and its number. One that was waiting out its grace is ended. But a
 *      run (windows.h) that has been quiet as long gives way before that session.
 *   3. Once resting sessions hold more than half of what all sessions do, they are ended instead,
 *      quietest first. Otherwise a flood of keys would leave no room for any steps.
 *
 * Apart from this, a part is cut before its record would need more than an eighth of the limit.
 * No event is ever lost for memory. A forgotten id means that a late retry could be stored
 * twice. */
#pragma once

#include "session/stream_state.h"

/* Works out the budget from the logged limit and the rules in force. */
void memory_set_limit(struct sessions *all, uint64_t limit_bytes);
/* Counts all that is held again under other rules, and enforces their budget. */
void memory_change_rules(struct sessions *all, const struct session_rules *rules);
/* The slow path of memory_enforce(). */
void memory_reclaim(struct sessions *all);
/* Forgets the ids that are older than the stream's dedupe_window. */
void memory_expire_ids(struct stream_state *state);

static inline size_t memory_used_bytes(const struct sessions *all)
{
    return all->session_bytes + all->id_bytes;
}

static inline bool memory_has_too_many_ids(const struct sessions *all)
{
    return all->id_bytes > all->ids_max_bytes;
}

static inline bool memory_is_exceeded(const struct sessions *all)
{
    return memory_used_bytes(all) > all->state_max_bytes;
}

static inline void memory_enforce(struct sessions *all)
{
    if (memory_has_too_many_ids(all) || memory_is_exceeded(all))
        memory_reclaim(all);
}
