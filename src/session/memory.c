#include "session/memory.h"

/* When the stream's oldest id or quietest producer was last seen; UINT64_MAX if it has neither. */
static uint64_t oldest_ms(const struct stream_state *stream_state)
{
    const struct producer *producer = producers_quietest(&stream_state->producers);
    uint64_t id_ms =
        ids_count(&stream_state->ids) > 0 ? ids_oldest_ms(&stream_state->ids) : UINT64_MAX;
    return producer ? MIN(producer->last_ms, id_ms) : id_ms;
}

static void forget_oldest(struct stream_state *stream_state)
{
    struct sessions *all = stream_state->all;
    if (ids_count(&stream_state->ids) > 0 &&
        ids_oldest_ms(&stream_state->ids) == oldest_ms(stream_state)) {
        ids_drop_oldest(&stream_state->ids);
        all->id_bytes -= ID_MEMORY_BYTES;
        return;
    }
    all->id_bytes -= stream_state->producers.bytes;
    producers_drop_quietest(&stream_state->producers);
    all->id_bytes += stream_state->producers.bytes;
}

void memory_expire_ids(struct stream_state *stream_state)
{
    uint64_t window_ms = stream_state->stream->dedupe_window_ms;
    while (stream_state->all->now_ms > window_ms &&
           oldest_ms(stream_state) < stream_state->all->now_ms - window_ms)
        forget_oldest(stream_state);
}

static void drop_oldest_id(struct sessions *all)
{
    struct stream_state *oldest = all->stream_states[0];
    for (size_t i = 1; i < all->stream_state_count; i++)
        if (oldest_ms(all->stream_states[i]) < oldest_ms(oldest))
            oldest = all->stream_states[i];
    forget_oldest(oldest);
    oldest->stats.recent.ids_dropped++;
}

struct victim {
    struct stream_state *stream_state;
    struct session *session;
};

/* The quietest session in this state, or `best` if that is quieter. */
static struct victim quietest(const struct sessions *all, enum session_state state,
                              struct victim best)
{
    for (size_t i = 0; i < all->stream_state_count; i++) {
        struct session *session = stream_state_first(all->stream_states[i], state);
        if (session && (!best.session || session->since_ms < best.session->since_ms))
            best = (struct victim){all->stream_states[i], session};
    }
    return best;
}

static void relieve_session(struct sessions *all)
{
    struct victim victim = {0};
    if (all->resting_bytes <= all->session_bytes / 2)
        victim = quietest(all, SESSION_ENDING, quietest(all, SESSION_ACTIVE, victim));
    if (!victim.session)
        victim = quietest(all, SESSION_RESTING, victim);
    assert(victim.session);
    if (victim.session->state == SESSION_ACTIVE)
        stream_state_rest(victim.stream_state, victim.session);
    else
        stream_state_end(victim.stream_state, victim.session, CLOSED_BY_MEMORY);
}

void memory_relieve(struct sessions *all)
{
    while (memory_has_too_many_ids(all))
        drop_oldest_id(all);
    while (memory_is_exceeded(all))
        relieve_session(all);
}
