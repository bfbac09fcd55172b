#include "session/memory.h"

#include "session/lifecycle.h"
#include "session/windows.h"

void memory_set_limit(struct sessions *all, uint64_t limit_bytes)
{
    all->memory_limit_bytes = limit_bytes;
    all->state_max_bytes = limit_bytes / all->rules.state_divisor;
    all->ids_max_bytes = limit_bytes / all->rules.ids_divisor;
    all->record_max_bytes = limit_bytes / all->rules.record_divisor;
    pool_prepare(&all->pool, limit_bytes);
}

static void count_again(struct stream_state *state)
{
    struct sessions *all = state->all;
    size_t bytes = 0;
    size_t resting_bytes = 0;
    for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++) {
        LIST_EACH (link, &state->by_phase[phase]) {
            size_t size = session_bytes(CONTAINER_OF(link, struct session, in_state), &all->rules);
            bytes += size;
            resting_bytes += phase == SESSION_RESTING ? size : 0;
        }
    }
    usage_set(&all->session_usage, &state->session_share, bytes);
    stream_state_count_resting(state, resting_bytes - state->resting_bytes);
    stream_state_count_ids(state);
}

void memory_change_rules(struct sessions *all, const struct session_rules *rules)
{
    all->rules = *rules;
    for (size_t i = 0; i < all->stream_count; i++)
        count_again(all->streams[i]);
    memory_set_limit(all, all->memory_limit_bytes);
    memory_enforce(all);
}

/* Ids */

/* When the stream's oldest id or quietest producer was last seen; UINT64_MAX if it has neither. */
static uint64_t oldest_ms(const struct stream_state *state)
{
    const struct producer *producer = producers_quietest(&state->producers);
    uint64_t id_ms = ids_count(&state->ids) > 0 ? ids_oldest_ms(&state->ids) : UINT64_MAX;
    return producer ? MIN(producer->last_ms, id_ms) : id_ms;
}

static void forget_oldest(struct stream_state *state)
{
    if (ids_count(&state->ids) > 0 && ids_oldest_ms(&state->ids) == oldest_ms(state))
        ids_drop_oldest(&state->ids);
    else
        producers_drop_quietest(&state->producers);
    stream_state_count_ids(state);
}

uint64_t memory_ids_due_ms(const struct stream_state *state)
{
    uint64_t seen_ms = oldest_ms(state);
    return seen_ms == UINT64_MAX ? UINT64_MAX : seen_ms + state->stream->dedupe_window_ms + 1;
}

void memory_expire_ids(struct stream_state *state)
{
    uint64_t window_ms = state->stream->dedupe_window_ms;
    while (state->all->now_ms > window_ms && oldest_ms(state) < state->all->now_ms - window_ms)
        forget_oldest(state);
}

static struct stream_state *with_oldest_id(const struct sessions *all)
{
    struct stream_state *oldest = all->streams[0];
    for (size_t i = 1; i < all->stream_count; i++)
        if (oldest_ms(all->streams[i]) < oldest_ms(oldest))
            oldest = all->streams[i];
    return oldest;
}

static struct stream_state *largest_in_ids(struct sessions *all)
{
    return CONTAINER_OF(usage_largest(&all->id_usage), struct stream_state, id_share);
}

static void reclaim_id(struct sessions *all)
{
    struct stream_state *state =
        all->rules.largest_gives_way ? largest_in_ids(all) : with_oldest_id(all);
    stream_state_touch(state);
    forget_oldest(state);
    state->stats.recent.ids_dropped++;
}

/* Sessions */

/* The streams among which a session is chosen to give way, and what their sessions hold. */
struct candidates {
    struct stream_state *const *streams;
    size_t count;
    size_t bytes;
    size_t resting_bytes;
};

struct victim {
    struct stream_state *state;
    struct session *session;
};

/* The quietest session in this phase, or `best` if that is quieter. */
static struct victim quietest(struct candidates among, enum session_phase phase, struct victim best)
{
    for (size_t i = 0; i < among.count; i++) {
        struct session *session = stream_state_first(among.streams[i], phase);
        if (session && (!best.session || session->since_ms < best.session->since_ms))
            best = (struct victim){among.streams[i], session};
    }
    return best;
}

/* The stream whose quietest run is at least as quiet as the session, or NULL. */
static struct stream_state *with_quieter_run(struct candidates among, const struct session *session)
{
    struct stream_state *found = NULL;
    uint64_t least_ms = session->since_ms + 1;
    for (size_t i = 0; i < among.count; i++) {
        if (windows_quiet_since_ms(among.streams[i]) < least_ms) {
            found = among.streams[i];
            least_ms = windows_quiet_since_ms(found);
        }
    }
    return found;
}

static void give_way(const struct session_rules *rules, struct candidates among)
{
    struct victim victim = {0};
    if (among.resting_bytes <= among.bytes / rules->resting_divisor)
        victim = quietest(among, SESSION_ENDING, quietest(among, SESSION_ACTIVE, victim));
    if (!victim.session)
        victim = quietest(among, SESSION_RESTING, victim);
    assert(victim.session);
    /* So an active session has no open runs by the time it rests. */
    struct stream_state *with_run = with_quieter_run(among, victim.session);
    stream_state_touch(with_run ? with_run : victim.state);
    if (with_run)
        windows_give_way(with_run);
    else if (victim.session->phase == SESSION_ACTIVE)
        lifecycle_rest(victim.state, victim.session);
    else
        lifecycle_end(victim.state, victim.session, CLOSED_BY_MEMORY);
}

static struct stream_state *largest_in_sessions(struct sessions *all)
{
    return CONTAINER_OF(usage_largest(&all->session_usage), struct stream_state, session_share);
}

static void reclaim_session(struct sessions *all)
{
    if (all->rules.largest_gives_way) {
        struct stream_state *state = largest_in_sessions(all);
        give_way(&all->rules,
                 (struct candidates){&state, 1, state->session_share.bytes, state->resting_bytes});
    } else {
        give_way(&all->rules, (struct candidates){all->streams, all->stream_count,
                                                  all->session_usage.bytes, all->resting_bytes});
    }
}

void memory_reclaim(struct sessions *all)
{
    while (memory_has_too_many_ids(all))
        reclaim_id(all);
    while (memory_is_exceeded(all))
        reclaim_session(all);
}

bool memory_make_room(struct stream_state *state, size_t bytes)
{
    struct sessions *all = state->all;
    while (memory_used_bytes(all) + bytes > all->state_max_bytes) {
        if (!all->rules.largest_gives_way ||
            largest_in_sessions(all)->session_share.bytes <= state->session_share.bytes + bytes)
            return false;
        reclaim_session(all);
    }
    return true;
}
