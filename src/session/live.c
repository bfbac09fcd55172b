#include "session/live.h"

#include <stdlib.h>

#include "record/encoder.h"
#include "session/emit.h"
#include "session/past.h"
#include "session/windows.h"

static void add_open_part(struct rows *to, struct stream_state *state,
                          const struct session *session, size_t most)
{
    struct order *order = &state->all->order;
    order_sort(order, state->stream, session->steps, session->step_count);
    rows_add_last(to, state, session, order, session->step_count, most);
}

static void add_open_runs(struct rows *to, struct stream_state *state,
                          const struct session *session, size_t most)
{
    struct order *order = &state->all->order;
    if (session_runs(session))
        rows_add_last(to, state, session, order,
                      windows_list_last_steps(order, session_runs(session), most), most);
}

/* Adds the samples that fill no step yet as the step that the session's end would make of them, and
 * returns its padding. */
static uint32_t add_partial_step(struct rows *to, struct stream_state *state,
                                 const struct session *session)
{
    const struct stream *stream = state->stream;
    const struct partial_step *partial = session_partial(session);
    if (!partial || partial->count == 0)
        return 0;
    struct partial_step *copy = partial_step_new(stream);
    memcpy(copy, partial, sizeof *partial + partial->count * sizeof(float));
    uint32_t padding = partial_step_pad(copy, stream);
    struct buffer row = {0};
    partial_step_take(copy, stream, &row);
    if (session_held(session))
        held_fill(session_held(session), stream, row.data, 0, &to->bytes);
    else
        buffer_add_slice(&to->bytes, buffer_slice(&row));
    to->count++;
    buffer_free(&row);
    free(copy);
    return padding;
}

/* Of the sorted steps, the first that the record is to hold. */
static size_t find_first(const struct stream_state *state, size_t count, size_t most)
{
    const struct order *order = &state->all->order;
    size_t first = rows_find_last(state, state->stream, order, count, most, NULL);
    for (size_t gap; (gap = order_find_gap(order, state->stream, first, count)) < count;)
        first = gap;
    return first;
}

bool sessions_read(struct sessions *all, const struct live_query *query, struct buffer *to,
                   uint64_t *step_count)
{
    struct stream_state *state = stream_state_find(all, query->stream);
    const struct session *session =
        state ? table_find(&state->table, table_hash(&state->table, query->key), query->key) : NULL;
    if (!session)
        return false;

    struct rows rows = {0};
    rows_add_past(&rows, session);
    add_open_part(&rows, state, session, query->last);
    add_open_runs(&rows, state, session, query->last);
    uint32_t padding = add_partial_step(&rows, state, session);
    order_sort(&all->order, state->stream, rows.bytes.data, rows.count);

    struct sequence sequence =
        emit_describe(state, session, find_first(state, rows.count, query->last), rows.count,
                      (struct closing){CLOSED_BY_LIVE, .padding = padding});
    sequence.request = query->id;
    if (!state->live_encoder)
        state->live_encoder = encoder_new_for_live(state->stream);
    encoder_add(state->live_encoder, &sequence, to);
    *step_count = sequence.step_count;
    emit_finish(all);
    buffer_free(&rows.bytes);
    return true;
}
