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

void memory_change_rules(struct sessions *all, const struct session_rules *rules)
{
    all->rules = *rules;
    all->session_bytes = all->resting_bytes = all->id_bytes = 0;
    for (size_t i = 0; i < all->stream_count; i++) {
        struct stream_state *state = all->streams[i];
        all->id_bytes +=
            ids_count(&state->ids) * rules->id_bytes + producers_bytes(&state->producers, rules);
        for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++) {
            LIST_EACH (link, &state->by_phase[phase]) {
                size_t bytes = session_bytes(CONTAINER_OF(link, struct session, in_state), rules);
                all->session_bytes += bytes;
                all->resting_bytes += phase == SESSION_RESTING ? bytes : 0;
            }
        }
    }
    memory_set_limit(all, all->memory_limit_bytes);
    memory_enforce(all);
}

/* When the stream's oldest id or quietest producer was last seen; UINT64_MAX if it has neither. */
static uint64_t oldest_ms(const struct stream_state *state)
{
    const struct producer *producer = producers_quietest(&state->producers);
    uint64_t id_ms = ids_count(&state->ids) > 0 ? ids_oldest_ms(&state->ids) : UINT64_MAX;
    return producer ? MIN(producer->last_ms, id_ms) : id_ms;
}

static void forget_oldest(struct stream_state *state)
{
    struct sessions *all = state->all;
    if (ids_count(&state->ids) > 0 && ids_oldest_ms(&state->ids) == oldest_ms(state)) {
        ids_drop_oldest(&state->ids);
        all->id_bytes -= all->rules.id_bytes;
        return;
    }
    all->id_bytes -= producers_bytes(&state->producers, &all->rules);
    producers_drop_quietest(&state->producers);
    all->id_bytes += producers_bytes(&state->producers, &all->rules);
}

void memory_expire_ids(struct stream_state *state)
{
    uint64_t window_ms = state->stream->dedupe_window_ms;
    while (state->all->now_ms > window_ms && oldest_ms(state) < state->all->now_ms - window_ms)
        forget_oldest(state);
}

static void drop_oldest_id(struct sessions *all)
{
    struct stream_state *oldest = all->streams[0];
    for (size_t i = 1; i < all->stream_count; i++)
        if (oldest_ms(all->streams[i]) < oldest_ms(oldest))
            oldest = all->streams[i];
    forget_oldest(oldest);
    oldest->stats.recent.ids_dropped++;
}

struct victim {
    struct stream_state *state;
    struct session *session;
};

/* The quietest session in this phase, or `best` if that is quieter. */
static struct victim quietest(const struct sessions *all, enum session_phase phase,
                              struct victim best)
{
    for (size_t i = 0; i < all->stream_count; i++) {
        struct session *session = stream_state_first(all->streams[i], phase);
        if (session && (!best.session || session->since_ms < best.session->since_ms))
            best = (struct victim){all->streams[i], session};
    }
    return best;
}

/* The stream whose quietest run is at least as quiet as the session, or NULL. */
static struct stream_state *with_quieter_run(const struct sessions *all,
                                             const struct session *session)
{
    struct stream_state *found = NULL;
    uint64_t least_ms = session->since_ms + 1;
    for (size_t i = 0; i < all->stream_count; i++) {
        if (windows_quiet_since_ms(all->streams[i]) < least_ms) {
            found = all->streams[i];
            least_ms = windows_quiet_since_ms(found);
        }
    }
    return found;
}

static void reclaim_session(struct sessions *all)
{
    struct victim victim = {0};
    if (all->resting_bytes <= all->session_bytes / all->rules.resting_divisor)
        victim = quietest(all, SESSION_ENDING, quietest(all, SESSION_ACTIVE, victim));
    if (!victim.session)
        victim = quietest(all, SESSION_RESTING, victim);
    assert(victim.session);
    /* So an active session has no open runs by the time it rests. */
    struct stream_state *with_run = with_quieter_run(all, victim.session);
    if (with_run)
        windows_give_way(with_run);
    else if (victim.session->phase == SESSION_ACTIVE)
        lifecycle_rest(victim.state, victim.session);
    else
        lifecycle_end(victim.state, victim.session, CLOSED_BY_MEMORY);
}

void memory_reclaim(struct sessions *all)
{
    while (memory_has_too_many_ids(all))
        drop_oldest_id(all);
    while (memory_is_exceeded(all))
        reclaim_session(all);
}
