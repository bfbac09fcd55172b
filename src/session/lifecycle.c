#include "session/lifecycle.h"

#include "session/part.h"
#include "session/steps.h"
#include "session/windows.h"

/* A session with runs has no steps in its part, which then only sees to new context. */
static void close_steps(struct stream_state *state, struct session *session,
                        enum close_reason reason, uint32_t padding)
{
    if (stream_has_window(state->stream)) {
        windows_end_runs(state, session, reason, padding);
        padding = 0;
    }
    part_close(state, session, reason, padding);
}

void lifecycle_cut(struct stream_state *state, struct session *session, enum close_reason reason)
{
    close_steps(state, session, reason, 0);
    if (session_held(session))
        stream_state_trim(state, session);
}

static void move_to_phase(struct stream_state *state, struct session *session,
                          enum session_phase phase)
{
    if (session->phase == SESSION_RESTING)
        stream_state_count_resting(state, -session_bytes(session, &state->all->rules));
    if (phase == SESSION_RESTING)
        stream_state_count_resting(state, session_bytes(session, &state->all->rules));
    list_remove(&session->in_state);
    list_append(&state->by_phase[phase], &session->in_state);
    session->phase = (uint8_t)phase;
}

void lifecycle_rest(struct stream_state *state, struct session *session)
{
    if (session->step_count > 0)
        lifecycle_cut(state, session, CLOSED_BY_MEMORY);
    move_to_phase(state, session, SESSION_RESTING);
}

static void add_context(struct stream_state *state, struct session *session, struct slice context)
{
    struct sessions *all = state->all;
    stream_state_uncount(state, session);
    session_merge_context(session, state->stream, context, &all->scratch);
    stream_state_count(state, session);
    buffer_reset(&all->scratch, 64 * KIB);
    if (session->has_new_context && !stream_has_window(state->stream))
        part_open(state, session);
}

void lifecycle_end(struct stream_state *state, struct session *session, enum close_reason reason)
{
    state->all->ending = session;
    uint32_t padding = steps_pad(state, session);
    close_steps(state, session, session->phase == SESSION_ENDING ? CLOSED_BY_END : reason, padding);
    state->all->ending = NULL;
    stream_state_remove(state, session);
}

void lifecycle_add_event(struct stream_state *state, const struct event *event,
                         struct table_hint hint)
{
    struct session *session = table_find_hinted(&state->table, hint, event->key);
    if (!session) {
        if (event->step_count == 0 && event->context.size == 0 && event->samples.size == 0)
            return;
        session = session_new(&state->all->pool, event->key, event->context.size,
                              state->all->next_session++);
        if (state->stream->held_count > 0)
            session_make_held(session, state->stream);
        table_insert(&state->table, hint.hash, session);
        stream_state_count(state, session);
    }

    /* Context first, so that every part which this event's steps close carries it. */
    if (event->context.size > 0 && !slice_equal_short(event->context, session_context(session)))
        add_context(state, session, event->context);
    steps_add(state, session, event);

    if (session->phase == SESSION_ENDING)
        return;
    if (event->ends && stream_ending_ms(state->stream) == 0) {
        lifecycle_end(state, session, CLOSED_BY_END);
        return;
    }
    move_to_phase(state, session, event->ends ? SESSION_ENDING : SESSION_ACTIVE);
    session->since_ms = state->all->now_ms;
}

struct due {
    uint64_t at_ms;
    struct session *session; /* NULL if the windows are due */
    enum close_reason reason;
};

static struct due next_due(const struct stream_state *state)
{
    const struct close_rules *rules = &state->stream->close;
    struct due due = {.at_ms = windows_due_ms(state)};
    for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++) {
        struct session *session = stream_state_first(state, phase);
        uint64_t wait_ms =
            phase == SESSION_ENDING ? stream_ending_ms(state->stream) : rules->idle_ms;
        if (session && session->since_ms + wait_ms < due.at_ms)
            due = (struct due){session->since_ms + wait_ms, session, CLOSED_BY_IDLE};
    }
    if (!list_is_empty(&state->by_age)) {
        struct session *session = CONTAINER_OF(state->by_age.next, struct session, in_age);
        if (session->opened_ms + rules->max_age_ms < due.at_ms)
            due = (struct due){session->opened_ms + rules->max_age_ms, session, CLOSED_BY_MAX_AGE};
    }
    return due;
}

uint64_t lifecycle_due_ms(const struct stream_state *state)
{
    return next_due(state).at_ms;
}

bool lifecycle_expire_next(struct stream_state *state)
{
    struct due due = next_due(state);
    if (due.at_ms == UINT64_MAX || due.at_ms > state->all->now_ms)
        return false;
    if (!due.session)
        windows_expire_next(state);
    else if (due.reason == CLOSED_BY_MAX_AGE)
        lifecycle_cut(state, due.session, due.reason);
    else
        lifecycle_end(state, due.session, due.reason);
    return true;
}

/* Starts fetching all that ending the next session will touch, and the header of the one after. */
static void prefetch_next(const struct stream_state *state, const struct session *session)
{
    if (session->in_state.next == &state->by_phase[session->phase])
        return;
    const struct session *next = CONTAINER_OF(session->in_state.next, struct session, in_state);
    session_prefetch(CONTAINER_OF(next->in_state.next, struct session, in_state));
    part_prefetch(next);
    __builtin_prefetch(next->in_age.next, 1);
    __builtin_prefetch(next->in_age.previous, 1);
    table_prefetch(&state->table, table_hash(&state->table, session_key(next)));
}

void lifecycle_end_all(struct stream_state *state, enum close_reason reason)
{
    for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++) {
        for (struct session *session; (session = stream_state_first(state, phase));) {
            prefetch_next(state, session);
            lifecycle_end(state, session, reason);
        }
    }
}
