#include "session/roster.h"

#include "record/encoder.h"
#include "schema/row.h"
#include "util/alloc.h"

struct roster *roster_new(struct commons *commons, struct stream *stream)
{
    struct roster *roster = alloc_zeroed(1, sizeof *roster);
    roster->commons = commons;
    roster->stream = stream;
    table_init(&roster->table);
    for (size_t state = 0; state < SESSION_STATE_COUNT; state++)
        list_init(&roster->by_state[state]);
    list_init(&roster->by_age);
    return roster;
}

static struct session *first_in_state(const struct roster *roster, size_t state)
{
    const struct link *head = &roster->by_state[state];
    return list_is_empty(head) ? NULL : CONTAINER_OF(head->next, struct session, in_state);
}

void roster_free(struct roster *roster)
{
    for (size_t state = 0; state < SESSION_STATE_COUNT; state++)
        for (struct session *session; (session = first_in_state(roster, state));)
            session_free(session);
    table_release(&roster->table);
    stream_free(roster->stream);
    free(roster);
}

static bool lacks_context(const struct stream *stream, struct slice context)
{
    const uint8_t *at = context.data;
    for (size_t i = 0; i < stream->context_count; i++)
        if (!row_take_context_cell(&at, context.data + context.size).data &&
            !stream->context[i].has_default)
            return true;
    return false;
}

static void emit(struct roster *roster, struct session *session, size_t first, size_t end,
                 enum close_reason reason)
{
    const struct stream *stream = roster->stream;
    struct commons *commons = roster->commons;
    struct sequence sequence = {
        .stream = stream,
        .key = session_key(session),
        .context = session_context(session),
        .steps = commons->order.steps + first,
        .step_count = end - first,
        .session = (int64_t)(session->id & INT64_MAX),
        .part = session->part++,
        .closed_by = reason,
        .closed_wall_ms = commons->wall_ms,
        .is_incomplete = end - first < stream->close.min_steps ||
                         lacks_context(stream, session_context(session)),
    };
    roster->tally.recent.closed[reason]++;
    roster->tally.recent.incomplete += sequence.is_incomplete;
    commons->sink.take(commons->sink.context, &sequence);
}

/* Closes the open part, if there is one. The session goes on. */
static void cut(struct roster *roster, struct session *session, enum close_reason reason)
{
    struct commons *commons = roster->commons;
    size_t count = session->step_count;
    if (count == 0 && !session->has_new_context)
        return;

    order_sort(&commons->order, roster->stream, session->steps, count);
    size_t first = 0;
    do {
        size_t end = order_find_gap(&commons->order, roster->stream, first, count);
        emit(roster, session, first, end, end < count ? CLOSED_BY_GAP : reason);
        first = end;
    } while (first < count);
    order_shrink(&commons->order);

    roster->tally.steps_open -= count;
    commons->session_bytes -= session_bytes(session);
    session_drop_steps(session);
    commons->session_bytes += session_bytes(session);
    session->has_new_context = false;
    list_remove(&session->in_age);
}

static void end(struct roster *roster, struct session *session, enum close_reason reason)
{
    cut(roster, session, session->state == SESSION_ENDING ? CLOSED_BY_END : reason);
    table_remove(&roster->table, session);
    roster->commons->session_bytes -= session_bytes(session);
    session_free(session);
}

static void enter_state(struct roster *roster, struct session *session, enum session_state state)
{
    list_remove(&session->in_state);
    list_append(&roster->by_state[state], &session->in_state);
    session->state = (uint8_t)state;
    session->since_ms = roster->commons->now_ms;
}

static void open_part(struct roster *roster, struct session *session)
{
    if (!list_is_empty(&session->in_age))
        return;
    list_append(&roster->by_age, &session->in_age);
    session->opened_ms = roster->commons->now_ms;
}

static void add_context(struct roster *roster, struct session *session, struct slice context)
{
    struct commons *commons = roster->commons;
    commons->session_bytes -= session_bytes(session);
    session_merge_context(session, roster->stream, context, &commons->scratch);
    commons->session_bytes += session_bytes(session);
    buffer_reset(&commons->scratch, 64 * KIB);
    if (session->has_new_context)
        open_part(roster, session);
}

static void add_step(struct roster *roster, struct session *session, struct slice step)
{
    const struct close_rules *rules = &roster->stream->close;
    size_t record_bytes = encoder_step_size(step, roster->stream->step_count);
    if (session->step_count >= rules->max_steps)
        cut(roster, session, CLOSED_BY_MAX_STEPS);
    else if (session->step_count > 0 && session->record_bytes + record_bytes > rules->max_bytes)
        cut(roster, session, CLOSED_BY_MAX_BYTES);

    if (session->step_count == 0)
        open_part(roster, session);
    if (step.size > session->steps_capacity - session->steps_size) {
        roster->commons->session_bytes -= session_bytes(session);
        session_reserve_steps(session, session->steps_size + step.size);
        roster->commons->session_bytes += session_bytes(session);
    }
    slice_put(session->steps + session->steps_size, step);
    session->steps_size += (uint32_t)step.size;
    session->record_bytes += (uint32_t)record_bytes;
    session->step_count++;
    roster->tally.steps_open++;
}

static void add_steps(struct roster *roster, struct session *session, const struct event *event)
{
    const uint8_t *at = event->steps.data;
    for (size_t left = event->step_count; left > 0; left--) {
        const uint8_t *next = left == 1 ? event->steps.data + event->steps.size
                                        : row_skip_step(at, roster->stream->step_count);
        add_step(roster, session, slice_between(at, next));
        at = next;
    }
}

void roster_add_event(struct roster *roster, const struct event *event)
{
    uint64_t hash = table_hash(&roster->table, event->key);
    struct session *session = table_find(&roster->table, hash, event->key);
    if (!session) {
        if (event->step_count == 0 && event->context.size == 0)
            return;
        session = session_new(event->key, event->context.size, roster->commons->next_session++);
        table_insert(&roster->table, hash, session);
        roster->commons->session_bytes += session_bytes(session);
    }

    /* Context first, so that every part which this event's steps close carries it. */
    if (event->context.size > 0 && !slice_equal(event->context, session_context(session)))
        add_context(roster, session, event->context);
    add_steps(roster, session, event);

    if (session->state == SESSION_ENDING)
        return;
    if (event->ends && roster->stream->close.grace_ms == 0)
        end(roster, session, CLOSED_BY_END);
    else
        enter_state(roster, session, event->ends ? SESSION_ENDING : SESSION_ACTIVE);
}

struct due {
    uint64_t at_ms;
    struct session *session;
    enum close_reason reason;
};

static struct due next_due(const struct roster *roster)
{
    const struct close_rules *rules = &roster->stream->close;
    struct due due = {.at_ms = UINT64_MAX};
    for (size_t state = 0; state < SESSION_STATE_COUNT; state++) {
        struct session *session = first_in_state(roster, state);
        uint64_t wait_ms = state == SESSION_ENDING ? rules->grace_ms : rules->idle_ms;
        if (session && session->since_ms + wait_ms < due.at_ms)
            due = (struct due){session->since_ms + wait_ms, session, CLOSED_BY_IDLE};
    }
    if (!list_is_empty(&roster->by_age)) {
        struct session *session = CONTAINER_OF(roster->by_age.next, struct session, in_age);
        if (session->opened_ms + rules->max_age_ms < due.at_ms)
            due = (struct due){session->opened_ms + rules->max_age_ms, session, CLOSED_BY_MAX_AGE};
    }
    return due;
}

uint64_t roster_due_ms(const struct roster *roster)
{
    return next_due(roster).at_ms;
}

void roster_expire(struct roster *roster)
{
    for (struct due due; (due = next_due(roster)).session && due.at_ms <= roster->commons->now_ms;)
        (due.reason == CLOSED_BY_MAX_AGE ? cut : end)(roster, due.session, due.reason);
}

void roster_end_all(struct roster *roster, enum close_reason reason)
{
    for (size_t state = 0; state < SESSION_STATE_COUNT; state++)
        for (struct session *session; (session = first_in_state(roster, state));)
            end(roster, session, reason);
}
