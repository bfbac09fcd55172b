#include "session_rows.h"

#include "fuzz.h"
#include "schema/row.h"
#include "session/stream_state.h"

enum rows_kind {
    ROWS_OF_A_BATCH,   /* some may only set held values */
    ROWS_OF_A_SESSION, /* all are steps, and without `order_by` they have their held values */
};

static bool cell_is_sound(struct feature *feature, struct slice cell)
{
    return steps_are_sound(&(struct stream){.steps = feature, .step_count = 1}, cell, 1);
}

static bool take_sound_row(const struct stream *stream, struct cursor *from, enum rows_kind kind)
{
    bool is_step = true;
    bool only_sets_values = kind == ROWS_OF_A_BATCH;
    for (size_t i = 0; i < stream->step_count; i++) {
        struct feature *feature = &stream->steps[i];
        const uint8_t *start = from->at;
        struct slice payload = cursor_sized(from);
        bool lacks =
            row_is_lacking(payload) && from->at - start == 2 && feature != stream->order_by;
        if (from->failed || !(lacks || cell_is_sound(feature, slice_between(start, from->at))))
            return false;
        if (feature->is_held && lacks && kind == ROWS_OF_A_SESSION && !stream->order_by)
            return false;
        if (!feature->is_held && feature != stream->order_by) {
            is_step &= !lacks;
            only_sets_values &= lacks;
        }
    }
    return is_step || only_sets_values;
}

static bool rows_are_sound(const struct stream *stream, struct slice rows, size_t count,
                           enum rows_kind kind)
{
    if (stream->held_count == 0 || rows.size == 0)
        return steps_are_sound(stream, rows, count);
    struct cursor from = cursor_of(rows);
    for (; count > 0; count--)
        if (!take_sound_row(stream, &from, kind))
            return false;
    return cursor_left(&from) == 0;
}

bool entry_has_sound_rows(const struct sessions *sessions, struct slice entry)
{
    struct cursor from = cursor_of(entry);
    if (cursor_varint(&from) != ENTRY_BATCH)
        return true;
    struct batch_head head;
    entry_take_batch_head(&from, &head);
    const struct stream_state *stream_state = stream_state_find(sessions, head.stream);
    const struct stream *stream = NULL;
    for (size_t i = 0; stream_state && i < stream_state->version_count; i++)
        stream =
            stream_state->versions[i]->version == head.version ? stream_state->versions[i] : stream;
    while (stream && cursor_left(&from) > 0) {
        struct event event;
        entry_take_event(&from, &event);
        if (!from.failed &&
            !(context_is_sound(stream, event.context) &&
              rows_are_sound(stream, event.steps, event.step_count, ROWS_OF_A_BATCH)))
            return false;
    }
    return true;
}

static bool runs_are_sound(const struct stream *stream, const struct runs *runs)
{
    TREE_EACH (run, &runs->all)
        TREE_EACH (step, &run_of(run)->steps)
            if (!rows_are_sound(stream, item_bytes(item_of(step)), 1, ROWS_OF_A_SESSION))
                return false;
    return true;
}

static bool values_are_sound(const struct stream *stream, const struct held *held)
{
    const struct held_history *history = held->histories;
    struct buffer cell = {0};
    bool is_sound = true;
    for (size_t i = 0; i < stream->step_count; history += stream->steps[i++].is_held) {
        if (!stream->steps[i].is_held)
            continue;
        TREE_EACH (change, &history->changes) {
            cell.size = 0;
            buffer_add_sized(&cell, item_bytes(item_of(change)));
            is_sound &= cell_is_sound(&stream->steps[i], buffer_slice(&cell));
        }
    }
    buffer_free(&cell);
    return is_sound;
}

static bool session_is_sound(const struct stream *stream, const struct session *session)
{
    struct slice steps = slice_of(session->steps, session->steps_size);
    const struct past *past = session_past(session);
    return context_is_sound(stream, session_context(session)) &&
           (!past || steps_are_sound(stream, slice_of(past->rows, past->size), past->count)) &&
           rows_are_sound(stream, steps, session->step_count, ROWS_OF_A_SESSION) &&
           (!session_runs(session) || runs_are_sound(stream, session_runs(session))) &&
           (!session_held(session) || values_are_sound(stream, session_held(session)));
}

bool sessions_have_sound_rows(const struct sessions *sessions)
{
    for (size_t i = 0; i < sessions->stream_count; i++) {
        const struct stream_state *state = sessions->streams[i];
        for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++)
            LIST_EACH (link, &state->by_phase[phase])
                if (!session_is_sound(state->stream, CONTAINER_OF(link, struct session, in_state)))
                    return false;
    }
    return true;
}
