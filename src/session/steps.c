#include "session/steps.h"

#include "schema/row.h"
#include "session/emit.h"
#include "session/part.h"
#include "session/windows.h"

static enum held_row take_held_values(struct stream_state *state, struct session *session,
                                      struct slice row, int64_t place)
{
    stream_state_uncount(state, session);
    enum held_row kind = held_take_row(session_held(session), &state->all->pool, state->stream,
                                       row.data, place, &state->stats.recent.late_values);
    stream_state_count(state, session);
    return kind;
}

/* False if it is late. */
static bool place_step(struct stream_state *state, struct session *session, struct slice step,
                       int64_t place, uint32_t padding)
{
    const struct stream *stream = state->stream;
    struct buffer *filled = &state->all->filled_step;
    struct held *held = session_held(session);
    if (held && !stream->order_by) {
        buffer_reset(filled, 64 * KIB);
        held_fill(held, stream, step.data, place, filled);
        step = buffer_slice(filled);
    }
    if (stream_has_window(stream))
        return windows_add_step(state, session, step, place, padding);
    assert(held);
    part_add_step(state, session, step);
    state->record_bytes += held->growth_bytes; /* as stream_state_count() would */
    held->lowest_in_part = MIN(held->lowest_in_part, place);
    return true;
}

/* The budget is enforced between events. But an item takes many times the bytes of a short row, so
 * one large event could overrun it by far. It gets as much leeway as an open part has. */
static void set_ceiling(struct sessions *all)
{
    all->ceiling_bytes =
        MAX(all->session_usage.bytes, all->state_max_bytes) + all->record_max_bytes;
}

static void stay_below_ceiling(struct stream_state *state, struct session *session)
{
    struct sessions *all = state->all;
    while (all->session_usage.bytes > all->ceiling_bytes &&
           windows_quiet_since_ms(state) != UINT64_MAX)
        windows_give_way(state);
    if (all->session_usage.bytes > all->ceiling_bytes && session->step_count > 0) {
        part_close(state, session, CLOSED_BY_MEMORY, 0);
        stream_state_trim(state, session);
    }
    /* Cutting every further step would not free what is left. */
    if (all->session_usage.bytes > all->ceiling_bytes)
        set_ceiling(all);
}

/* For a stream with `window` or held features. */
static void add_placed_row(struct stream_state *state, struct session *session, struct slice row,
                           uint32_t padding)
{
    const struct stream *stream = state->stream;
    int64_t place = stream->order_by ? order_key_of_step(stream, row.data) : 0;
    enum held_row kind =
        stream->held_count > 0 ? take_held_values(state, session, row, place) : HELD_STEP;
    if (kind == HELD_LATE_STEP ||
        (kind == HELD_STEP && !place_step(state, session, row, place, padding)))
        emit_add_late_step(state, session, row);
    if (stream->held_count > 0 && held_may_trim(session_held(session)))
        stream_state_trim(state, session);
}

static inline void add_row(struct stream_state *state, struct session *session, struct slice row,
                           uint32_t padding)
{
    if (!state->places_steps) {
        part_add_step(state, session, row);
        return;
    }
    add_placed_row(state, session, row, padding);
    /* A padded step may be the session's last, and then no event has set the ceiling. */
    if (padding == 0)
        stay_below_ceiling(state, session);
}

static void add_partial_step(struct stream_state *state, struct session *session, uint32_t padding)
{
    struct buffer *row = &state->all->scratch;
    row->size = 0;
    partial_step_take(session_partial(session), state->stream, row);
    add_row(state, session, buffer_slice(row), padding);
    buffer_reset(row, 64 * KIB);
}

static void add_samples(struct stream_state *state, struct session *session,
                        const struct event *event)
{
    stream_state_uncount(state, session);
    struct partial_step *partial = session_make_partial(session, state->stream);
    stream_state_count(state, session);
    struct slice piece = event->samples;
    while (partial_step_fill(partial, &piece, event->samples_are_floats))
        add_partial_step(state, session, 0);
}

uint32_t steps_pad(struct stream_state *state, struct session *session)
{
    struct partial_step *partial = session_partial(session);
    if (!partial || partial->count == 0)
        return 0;
    uint32_t padding = partial_step_pad(partial, state->stream);
    add_partial_step(state, session, padding);
    return padding;
}

void steps_add(struct stream_state *state, struct session *session, const struct event *event)
{
    const struct stream *stream = state->stream;
    if (state->places_steps)
        set_ceiling(state->all);
    const uint8_t *at = event->steps.data;
    for (size_t left = event->step_count; left > 0; left--) {
        const uint8_t *next = left == 1 ? event->steps.data + event->steps.size
                                        : row_skip_step(at, stream->step_count);
        /* Whole steps must not overtake earlier samples. */
        if (session->extras && stream->audio.feature && held_row_is_step(stream, at))
            steps_pad(state, session);
        add_row(state, session, slice_between(at, next), 0);
        at = next;
    }
    if (event->samples.size > 0 && stream->audio.feature)
        add_samples(state, session, event);
    if (state->places_steps)
        emit_late_steps(state, session);
}
