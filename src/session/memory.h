/* The memory budget of the sessions.
 *
 * Sessions and remembered ids may use a fixed fraction of limits.memory. Running out cuts a
 * session, and a replay must cut it at the same step. So the limit is the one in the log, and
 * use is never measured: it is counted with the stated sizes of session_rules.h.
 *
 * The budget is enforced after every event, and after every window that falls due, since its
 * overlap grows by the held values that it takes:
 *
 *   1. While ids and producers take more than a quarter of the limit, the stream in which they take
 *      the most forgets its oldest.
 *   2. While they and the sessions take more than half of it, the stream whose sessions take the
 *      most gives up the one that has been quiet longest. An active one is cut, and then rests: it
 *      has no steps, but keeps its context, its held values and its number. One that was waiting
 *      out its grace is ended. But a run (windows.h) that has been quiet as long gives way before
 *      that session.
 *   3. Once that stream's resting sessions hold more than half of what all its sessions do,
 *      they are ended instead, quietest first. Otherwise a flood of keys would leave no room for
 *      any steps.
 *
 * Ids and sessions are ranked apart, or a stream with many ids would have its few sessions cut at
 * every step. So whatever the others do, each of N streams can count on a quarter of the limit
 * divided by N for its ids, and on as much again for its sessions.
 *
 * Version 1 of the rules takes the same steps, but as if all streams were one.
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
/* Whether the stream's sessions may grow by so much, after those of larger streams have given way.
 * Its own are left alone. */
bool memory_make_room(struct stream_state *state, size_t bytes);
/* When memory_expire_ids() will next have one to forget; UINT64_MAX if the stream has none. */
uint64_t memory_ids_due_ms(const struct stream_state *state);
/* Forgets the ids that are older than the stream's dedupe_window. */
void memory_expire_ids(struct stream_state *state);

static inline size_t memory_used_bytes(const struct sessions *all)
{
    return all->session_usage.bytes + all->id_usage.bytes;
}

static inline bool memory_has_too_many_ids(const struct sessions *all)
{
    return all->id_usage.bytes > all->ids_max_bytes;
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
