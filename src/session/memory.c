#include "session/memory.h"

/* When the stream's oldest id or quietest producer was last seen; UINT64_MAX if it has neither. */
static uint64_t oldest_ms(const struct roster *roster)
{
    const struct producer *producer = producers_quietest(&roster->producers);
    uint64_t id_ms = ids_count(&roster->ids) > 0 ? ids_oldest_ms(&roster->ids) : UINT64_MAX;
    return producer ? LESSER(producer->last_ms, id_ms) : id_ms;
}

static void forget_oldest(struct roster *roster)
{
    struct sessions *all = roster->all;
    if (ids_count(&roster->ids) > 0 && ids_oldest_ms(&roster->ids) == oldest_ms(roster)) {
        ids_drop_oldest(&roster->ids);
        all->id_bytes -= ID_MEMORY_BYTES;
        return;
    }
    all->id_bytes -= roster->producers.bytes;
    producers_drop_quietest(&roster->producers);
    all->id_bytes += roster->producers.bytes;
}

void memory_expire_ids(struct roster *roster)
{
    uint64_t window_ms = roster->stream->dedupe_window_ms;
    while (roster->all->now_ms > window_ms && oldest_ms(roster) < roster->all->now_ms - window_ms)
        forget_oldest(roster);
}

static void drop_oldest_id(struct sessions *all)
{
    struct roster *oldest = all->rosters[0];
    for (size_t i = 1; i < all->roster_count; i++)
        if (oldest_ms(all->rosters[i]) < oldest_ms(oldest))
            oldest = all->rosters[i];
    forget_oldest(oldest);
    oldest->tally.recent.ids_dropped++;
}

struct victim {
    struct roster *roster;
    struct session *session;
};

/* The quietest session in this state, or `best` if that is quieter. */
static struct victim quietest(const struct sessions *all, enum session_state state,
                              struct victim best)
{
    for (size_t i = 0; i < all->roster_count; i++) {
        struct session *session = roster_first(all->rosters[i], state);
        if (session && (!best.session || session->since_ms < best.session->since_ms))
            best = (struct victim){all->rosters[i], session};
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
        roster_rest(victim.roster, victim.session);
    else
        roster_end(victim.roster, victim.session, CLOSED_BY_MEMORY);
}

void memory_relieve(struct sessions *all)
{
    while (memory_has_too_many_ids(all))
        drop_oldest_id(all);
    while (memory_is_exceeded(all))
        relieve_session(all);
}
