#include "session/past.h"

#include "record/encoder.h"
#include "schema/row.h"

/* A read holds the past, the open steps and the record at once, and all within the memory that is
 * set aside for one record. */
#define RECORD_DIVISOR 4
/* With the largest step on top, the size still fits in 32 bits and in a protobuf message. */
#define RECORD_MAX_BYTES (256 * MIB)

size_t rows_find_last(const struct stream_state *state, const struct stream *stream,
                      const struct order *order, size_t end, size_t most, const struct held *held)
{
    uint64_t max_bytes = MIN(state->all->record_max_bytes / RECORD_DIVISOR, RECORD_MAX_BYTES);
    struct buffer filled = {0};
    size_t first = end;
    for (uint64_t bytes = 0; first > 0 && end - first < most && bytes <= max_bytes;) {
        const uint8_t *start = order->steps[--first];
        struct slice step = slice_between(start, row_skip_step(start, stream->step_count));
        if (held) {
            filled.size = 0;
            held_fill(held, stream, start, order->keys[first], &filled);
            step = buffer_slice(&filled);
        }
        bytes += state->all->rules.step_work_bytes + encoder_step_size(step, stream->step_count);
    }
    buffer_free(&filled);
    return first;
}

static void add_row(struct buffer *to, const struct stream *stream, const uint8_t *step)
{
    buffer_add_slice(to, slice_between(step, row_skip_step(step, stream->step_count)));
}

/* Held values are filled in twice: once to measure from the end backwards, and once to write in
 * order. Keeping the first copies would double the memory that a read takes. */
void rows_add_last(struct rows *to, const struct stream_state *state, const struct session *session,
                   const struct order *order, size_t end, size_t most)
{
    const struct held *held = state->stream->order_by ? session_held(session) : NULL;
    size_t first = rows_find_last(state, state->stream, order, end, most, held);
    for (size_t i = first; i < end; i++) {
        if (held)
            held_fill(held, state->stream, order->steps[i], order->keys[i], &to->bytes);
        else
            add_row(&to->bytes, state->stream, order->steps[i]);
    }
    to->count += end - first;
}

void rows_add_past(struct rows *to, const struct session *session)
{
    const struct past *past = session_past(session);
    if (!past)
        return;
    buffer_add(&to->bytes, past->rows, past->size);
    to->count += past->count;
}

/* `rows` are sorted, and the last is at `last_place`. */
static void set_past(struct pool *pool, struct session *session, struct slice rows, size_t count,
                     int64_t last_place)
{
    session_drop_past(pool, session);
    struct past *past = pool_alloc(pool, sizeof *past + rows.size);
    *past = (struct past){(uint32_t)count, (uint32_t)rows.size, last_place};
    slice_put(past->rows, rows);
    session_make_extras(session)->past = past;
}

static int64_t place_of(const struct stream *stream, const uint8_t *step)
{
    return stream->order_by ? order_key_of_step(stream, step) : 0;
}

/* Sorts rows of `stream`, and makes the last of them the past. */
static void keep_last(struct stream_state *state, const struct stream *stream,
                      struct session *session, const struct rows *rows)
{
    struct order order = {0};
    struct buffer kept = {0};
    order_sort(&order, stream, rows->bytes.data, rows->count);
    size_t first = rows_find_last(state, stream, &order, rows->count, stream->live_steps, NULL);
    buffer_reserve(&kept, rows->bytes.size);
    for (size_t i = first; i < rows->count; i++)
        add_row(&kept, stream, order.steps[i]);
    set_past(&state->all->pool, session, buffer_slice(&kept), rows->count - first,
             place_of(stream, order.steps[rows->count - 1]));
    buffer_free(&kept);
    order_release(&order);
}

void past_add(struct stream_state *state, struct session *session, size_t count)
{
    if (count == 0 || !past_is_kept(state, session))
        return;
    const struct order *order = &state->all->order;
    const struct past *past = session_past(session);
    /* Mostly the steps all follow the past and are enough to replace it, so none needs sorting. */
    bool replaces = !past || (count >= state->live_steps &&
                              past->last_place <= place_of(state->stream, order->steps[0]));
    struct rows rows = {0};
    if (!replaces)
        rows_add_past(&rows, session);
    rows_add_last(&rows, state, session, order, count, state->live_steps);
    if (replaces)
        set_past(&state->all->pool, session, buffer_slice(&rows.bytes), rows.count,
                 place_of(state->stream, order->steps[count - 1]));
    else
        keep_last(state, state->stream, session, &rows);
    buffer_free(&rows.bytes);
}

void past_translate(struct stream_state *state, struct session *session,
                    struct translation *translation)
{
    const struct past *past = session_past(session);
    if (translation->to->live_steps == 0 || translation->lacks_value) {
        session_drop_past(&state->all->pool, session);
        return;
    }
    struct rows rows = {.count = past->count};
    const uint8_t *at = past->rows;
    for (size_t i = 0; i < past->count; i++)
        at = translate_step(translation, at, &rows.bytes);
    keep_last(state, translation->to, session, &rows);
    buffer_free(&rows.bytes);
}

void past_save(const struct session *session, struct buffer *to)
{
    const struct past *past = session_past(session);
    buffer_add_sized(to, session_key(session));
    buffer_add_varint(to, (uint64_t)past->last_place);
    buffer_add(to, past->rows, past->size);
}

/* It passes over an item whose session was lost to damage. */
void past_restore(struct stream_state *state, struct cursor *from)
{
    struct slice key = cursor_sized(from);
    int64_t last_place = (int64_t)cursor_varint(from);
    struct slice rows = slice_of(from->at, cursor_left(from));
    size_t count = 0;
    for (; cursor_left(from) > 0; count++)
        for (size_t i = 0; i < state->stream->step_count; i++)
            cursor_sized(from);
    if (count == 0 || count > state->live_steps)
        cursor_fail(from);
    struct session *session = table_find(&state->table, table_hash(&state->table, key), key);
    if (!session || from->failed)
        return;
    stream_state_uncount(state, session);
    set_past(&state->all->pool, session, rows, count, last_place);
    stream_state_count(state, session);
}
