#include "session/part.h"

#include "record/encoder.h"
#include "schema/row.h"
#include "session/emit.h"
#include "session/past.h"

#define PREFETCH_BYTES (32 * KIB)

/* Counts a gap if there may be one between the step at `offset` and the one before it. */
static void count_gap(struct stream_state *state, struct session *session, uint32_t offset)
{
    const uint8_t *steps = session->steps;
    if (offset > 0 && gap_may_part(&state->gap, steps + session->last_step, steps + offset)) {
        session->gap_count++;
        state->further_records++;
        state->most_gaps = MAX(state->most_gaps, session->gap_count);
        state->record_bytes += session_repeated_bytes(session);
    }
    session->last_step = offset;
}

static void recount_gaps(struct stream_state *state, struct session *session)
{
    stream_state_uncount(state, session);
    session->gap_count = session->last_step = 0;
    stream_state_count(state, session);
    const uint8_t *at = session->steps;
    for (size_t i = 0; state->gap.width.is_set && i < session->step_count; i++) {
        count_gap(state, session, (uint32_t)(at - session->steps));
        at = row_skip_step(at, state->stream->step_count);
    }
}

void part_recount_gaps(struct stream_state *state)
{
    if (!state->gap.width.is_set && state->further_records == 0)
        return;
    for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++)
        LIST_EACH (link, &state->by_phase[phase])
            recount_gaps(state, CONTAINER_OF(link, struct session, in_state));
}

void part_prefetch(const struct session *session)
{
    slice_prefetch(slice_of(session->steps, session->steps_size), PREFETCH_BYTES);
}

/* Emits a sequence for each stretch between gaps. Only audio has `padding`, and audio has no gaps,
 * so the padding goes to just one sequence. */
void part_close(struct stream_state *state, struct session *session, enum close_reason reason,
                uint32_t padding)
{
    struct sessions *all = state->all;
    size_t count = session->step_count;
    if (count == 0 && !session->has_new_context)
        return;

    part_prefetch(session);
    order_sort(&all->order, state->stream, session->steps, count);
    stream_state_uncount(state, session);
    past_add(state, session, count);
    struct held *held = session_held(session);
    size_t first = 0;
    do {
        size_t end = order_find_gap(&all->order, state->stream, first, count);
        struct closing closing = {end < count ? CLOSED_BY_GAP : reason, .padding = padding};
        if (held && state->stream->order_by)
            emit_in_pieces(state, session, first, end, closing);
        else
            emit_sequence(state, session, first, end, closing);
        first = end;
    } while (first < count);
    emit_finish(all);
    if (held)
        held->lowest_in_part = INT64_MAX;

    /* A session that has filled one part is likely to fill the next, so it keeps its buffer. */
    bool is_full = reason == CLOSED_BY_MAX_STEPS || reason == CLOSED_BY_MAX_BYTES;
    session_drop_steps(&all->pool, session,
                       is_full && session->steps_capacity <= all->rules.kept_capacity_max);
    stream_state_count(state, session);
    session->has_new_context = false;
    list_remove(&session->in_age);
}

void part_open(struct stream_state *state, struct session *session)
{
    if (!list_is_empty(&session->in_age))
        return;
    list_append(&state->by_age, &session->in_age);
    session->opened_ms = state->all->now_ms;
}

void part_add_step(struct stream_state *state, struct session *session, struct slice step)
{
    const struct close_rules *rules = &state->stream->close;
    size_t record_bytes = encoder_step_size(step, state->stream->step_count);
    if (session->step_count >= rules->max_steps)
        part_close(state, session, CLOSED_BY_MAX_STEPS, 0);
    else if (session->step_count > 0 && session->record_bytes + record_bytes > rules->max_bytes)
        part_close(state, session, CLOSED_BY_MAX_BYTES, 0);
    else if (session->step_count > 0 &&
             stream_state_part_is_too_large(state, session->record_bytes + record_bytes,
                                            session->step_count + 1))
        part_close(state, session, CLOSED_BY_MEMORY, 0);

    if (session->step_count == 0)
        part_open(state, session);
    if (step.size > session->steps_capacity - session->steps_size) {
        stream_state_uncount(state, session);
        session_reserve_steps(&state->all->pool, session, session->steps_size + step.size);
        stream_state_count(state, session);
    }
    slice_put_short(session->steps + session->steps_size, step);
    if (state->gap.width.is_set)
        count_gap(state, session, session->steps_size);
    session->steps_size += (uint32_t)step.size;
    session->record_bytes += (uint32_t)record_bytes;
    session->step_count++;
    state->stats.steps_open++;
    state->record_bytes += record_bytes;
}
