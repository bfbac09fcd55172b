#include "session/emit.h"

#include "record/encoder.h"
#include "schema/row.h"
#include "session/past.h"

static bool lacks_context(const struct stream *stream, struct slice context)
{
    const uint8_t *at = context.data;
    for (size_t i = 0; i < stream->context_count; i++)
        if (!row_take_context_cell(&at, context.data + context.size).data &&
            !stream->context[i].has_default)
            return true;
    return false;
}

struct sequence emit_describe(const struct stream_state *state, const struct session *session,
                              size_t first, size_t end, struct closing closing)
{
    const struct stream *stream = state->stream;
    const struct sessions *all = state->all;
    return (struct sequence){
        .stream = stream,
        .key = session_key(session),
        .context = session_context(session),
        .steps = all->order.steps + first,
        .step_count = end - first,
        .overlap = closing.overlap,
        .padding = closing.padding,
        .session = (int64_t)(session->id & INT64_MAX),
        .part = session->part,
        .closed_by = closing.reason,
        .closed_wall_ms = all->wall_ms,
        .is_incomplete = closing.is_incomplete || end - first < stream->close.min_steps ||
                         lacks_context(stream, session_context(session)),
    };
}

void emit_sequence(struct stream_state *state, struct session *session, size_t first, size_t end,
                   struct closing closing)
{
    struct sessions *all = state->all;
    struct sequence sequence = emit_describe(state, session, first, end, closing);
    session->part++;
    state->stats.recent.closed[closing.reason]++;
    state->stats.recent.incomplete += sequence.is_incomplete;
    all->sink.take(all->sink.context, &sequence);

    struct held *held = session_held(session);
    if (held && state->stream->order_by && end > first)
        held_note_written(held, all->order.keys[end - 1]);
}

size_t emit_prepare(struct stream_state *state, const struct session *session, size_t first,
                    size_t end, enum close_reason *limit)
{
    const struct stream *stream = state->stream;
    const struct held *held = stream->order_by ? session_held(session) : NULL;
    struct order *order = &state->all->order;
    struct buffer *filled = &state->all->filled;
    uint64_t max_bytes = stream_has_window(stream) ? UINT64_MAX : stream->close.max_bytes;
    uint64_t record_bytes = 0;
    filled->size = 0;
    size_t at = first;
    for (; at < end; at++) {
        const uint8_t *start = order->steps[at];
        struct slice step = slice_between(start, row_skip_step(start, stream->step_count));
        if (held) {
            size_t offset = filled->size;
            held_fill(held, stream, start, order->keys[at], filled);
            step = slice_of(filled->data + offset, filled->size - offset);
        }
        record_bytes += encoder_step_size(step, stream->step_count);
        *limit = record_bytes > max_bytes ? CLOSED_BY_MAX_BYTES : CLOSED_BY_MEMORY;
        if (at > first &&
            (record_bytes > max_bytes ||
             stream_state_part_is_too_large(state, record_bytes + filled->size, at - first + 1)))
            break;
    }
    /* Only now, since the buffer may have moved as it grew. */
    const uint8_t *step = filled->data;
    for (size_t i = first; held && i < at; i++, step = row_skip_step(step, stream->step_count))
        order->steps[i] = step;
    return at;
}

void emit_in_pieces(struct stream_state *state, struct session *session, size_t first, size_t end,
                    struct closing closing)
{
    enum close_reason limit = closing.reason;
    for (size_t cut; (cut = emit_prepare(state, session, first, end, &limit)) < end; first = cut)
        emit_sequence(state, session, first, cut,
                      (struct closing){closing.is_incomplete ? closing.reason : limit,
                                       .is_incomplete = closing.is_incomplete});
    emit_sequence(state, session, first, end, closing);
}

/* A piece and the step after it exceed a limit, so each cut accounts for half of one at least. */
uint64_t emit_cuts_max(const struct stream_state *state)
{
    const struct stream *stream = state->stream;
    const struct sessions *all = state->all;
    if (!state->places_steps)
        return 0;
    uint64_t work_bytes =
        2 * state->record_bytes + state->stats.steps_open * all->rules.step_work_bytes;
    uint64_t cuts = 2 * work_bytes / MAX(all->record_max_bytes, 1);
    if (!stream_has_window(stream))
        cuts += 2 * state->record_bytes / MAX(stream->close.max_bytes, 1);
    return MIN(cuts, state->stats.steps_open);
}

void emit_finish(struct sessions *all)
{
    order_shrink(&all->order);
    if (all->filled.size > 0)
        buffer_reset(&all->filled, 256 * KIB);
}

void emit_add_late_step(struct stream_state *state, struct session *session, struct slice step)
{
    struct sessions *all = state->all;
    if (stream_state_part_is_too_large(state, all->late.size + step.size, all->late_count + 1))
        emit_late_steps(state, session);
    buffer_add_slice(&all->late, step);
    all->late_count++;
}

void emit_late_steps(struct stream_state *state, struct session *session)
{
    struct sessions *all = state->all;
    if (all->late_count == 0)
        return;
    order_sort(&all->order, state->stream, all->late.data, all->late_count);
    stream_state_uncount(state, session);
    past_add(state, session, all->late_count);
    stream_state_count(state, session);
    emit_in_pieces(state, session, 0, all->late_count,
                   (struct closing){CLOSED_BY_LATE, .is_incomplete = true});
    emit_finish(all);
    /* Without a window, new context keeps the session's part open, which will carry it. */
    session->has_new_context &= !stream_has_window(state->stream);
    state->stats.recent.late_steps += all->late_count;
    all->late_count = 0;
    buffer_reset(&all->late, 64 * KIB);
}
