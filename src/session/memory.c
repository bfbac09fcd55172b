#include "session/memory.h"

static void drop_id(struct roster *roster)
{
    ids_drop_oldest(&roster->ids);
    roster->all->id_bytes -= ID_MEMORY_BYTES;
}

void memory_expire_ids(struct roster *roster)
{
    while (ids_count(&roster->ids) > 0 &&
           ids_oldest_ms(&roster->ids) + roster->stream->dedupe_window_ms < roster->all->now_ms)
        drop_id(roster);
}

static void drop_oldest_id(struct sessions *all)
{
    struct roster *oldest = NULL;
    for (size_t i = 0; i < all->roster_count; i++) {
        struct roster *roster = all->rosters[i];
        if (ids_count(&roster->ids) > 0 &&
            (!oldest || ids_oldest_ms(&roster->ids) < ids_oldest_ms(&oldest->ids)))
            oldest = roster;
    }
    assert(oldest);
    drop_id(oldest);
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
