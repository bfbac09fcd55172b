#include "session/settings.h"

#include "config/load.h"
#include "record/encoder.h"
#include "session/lifecycle.h"
#include "session/memory.h"
#include "session/part.h"
#include "session/past.h"
#include "session/translate.h"
#include "util/alloc.h"

/* Whether the steps and held values of a session were placed by rules that no longer hold. */
static bool places_differently(const struct stream *from, const struct stream *to)
{
    const struct window_rules *was = &from->window;
    const struct window_rules *is = &to->window;
    if (was->steps != is->steps || was->stride != is->stride || was->wait_ms != is->wait_ms)
        return true;
    if (stream_has_window(from) && (from->close.gap.integer != to->close.gap.integer ||
                                    from->close.gap.real != to->close.gap.real))
        return true;
    return (stream_has_window(from) || from->held_count > 0) && !stream_orders_alike(from, to);
}

/* Whether the defaults of added features leave the session within the limits, once streams that
 * hold more have given way. */
static bool can_grow(struct stream_state *state, const struct session *session,
                     const struct translation *translation)
{
    const struct runs *runs = session_runs(session);
    uint64_t added = (runs ? runs->step_count : session->step_count) * translation->added_bytes;
    uint64_t record_bytes =
        session->record_bytes + session->step_count * translation->added_record_bytes;
    return added == 0 ||
           (record_bytes <= translation->to->close.max_bytes &&
            !stream_state_part_is_too_large(state, record_bytes, session->step_count) &&
            memory_make_room(state, added));
}

static void translate_part(struct sessions *all, struct session *session,
                           struct translation *translation)
{
    struct buffer *rows = &all->scratch;
    rows->size = 0;
    translate_context(translation, session_context(session), rows);
    session_set_context(session, buffer_slice(rows));

    rows->size = session->record_bytes = 0;
    const uint8_t *at = session->steps;
    for (size_t i = 0; i < session->step_count; i++) {
        size_t start = rows->size;
        at = translate_step(translation, at, rows);
        session->record_bytes += (uint32_t)encoder_step_size(
            slice_of(rows->data + start, rows->size - start), translation->to->step_count);
    }
    session_set_steps(&all->pool, session, buffer_slice(rows));
}

static void translate_runs(struct sessions *all, struct session *session,
                           struct translation *translation)
{
    struct runs *runs = session_runs(session);
    struct run_setting setting = {&all->pool, translation->to};
    /* Only spans are left then, and they mean nothing to the new version. */
    if (!stream_has_window(translation->to) ||
        !stream_orders_alike(translation->from, translation->to)) {
        runs_free(runs, &all->pool);
        session->extras->runs = NULL;
        return;
    }
    TREE_EACH (in_session, &runs->all) {
        struct run *run = run_of(in_session);
        for (struct tree_node *node = tree_first(&run->steps); node; node = tree_next(node)) {
            all->scratch.size = 0;
            translate_step(translation, item_of(node)->bytes, &all->scratch);
            node = run_replace_step(runs, &setting, run, node, buffer_slice(&all->scratch));
        }
    }
}

/* A session is first cut under the old version if the new one would drop its values, place them
 * differently, or take it past a limit. */
static void translate_session(struct stream_state *state, struct session *session,
                              struct translation *translation, bool must_cut)
{
    struct sessions *all = state->all;
    const struct stream *to = translation->to;
    if (must_cut || !can_grow(state, session, translation))
        lifecycle_cut(state, session, CLOSED_BY_SCHEMA);
    const struct past *past = session_past(session);
    bool keeps_past = past && (translation->added_bytes == 0 ||
                               memory_make_room(state, past->count * translation->added_bytes));
    stream_state_uncount(state, session);
    if (keeps_past)
        past_translate(state, session, translation);
    else
        session_drop_past(&all->pool, session);
    if (!translation->is_identity)
        translate_part(all, session, translation);
    if (session_runs(session))
        translate_runs(all, session, translation);
    if (session_held(session))
        session->extras->held =
            held_translate(session_held(session), &all->pool, state->stream, to);
    else if (to->held_count > 0)
        session_make_held(session, to);
    stream_state_count(state, session);
}

static void translate_sessions(struct stream_state *state, const struct stream *to)
{
    struct translation translation;
    translation_init(&translation, state->stream, to);
    bool must_cut = translation.is_lossy || places_differently(state->stream, to);
    bool has_work = must_cut || !translation.is_identity || to->held_count > 0 ||
                    to->live_steps < state->live_steps ||
                    (state->live_steps > 0 && !stream_orders_alike(state->stream, to));
    for (size_t phase = 0; phase < SESSION_PHASE_COUNT && has_work; phase++)
        LIST_EACH (link, &state->by_phase[phase])
            translate_session(state, CONTAINER_OF(link, struct session, in_state), &translation,
                              must_cut);
    buffer_free(&state->all->scratch);
    translation_release(&translation);
}

static void change_stream(struct stream_state *state, struct stream *stream)
{
    translate_sessions(state, stream);
    state->all->sink.retire(state->all->sink.context, state->stream);
    if (stream->version == state->stream->version)
        stream_free(state->versions[--state->version_count]);
    if (state->version_count > 0)
        stream_share_defaults(stream, state->versions[state->version_count - 1]);
    state->versions =
        alloc_resize(state->versions, state->version_count + 1, sizeof(struct stream *));
    state->versions[state->version_count++] = stream;
    stream_state_set_stream(state, stream);
    part_recount_gaps(state);
}

struct stream_state *settings_take_stream(struct sessions *all, struct cursor *from,
                                          bool is_from_node, struct error *error)
{
    struct slice name = cursor_sized(from);
    struct slice source = cursor_sized(from);
    struct stream_state *state = stream_state_find(all, name);
    if (state && slice_is(source, state->stream->source))
        return state;
    struct stream *stream = config_parse_stream(name, source, error);
    if (!stream) {
        error->kind = ERROR_VERSION;
        error_prefix(error, "the log holds settings that this seqd cannot read");
        return NULL;
    }
    if (!state)
        return stream_state_new(all, stream);
    if (is_from_node && stream->version < state->stream->version)
        stream_free(stream);
    else
        change_stream(state, stream);
    return state;
}

bool settings_take_rules(struct sessions *all, struct cursor *from, struct error *error)
{
    uint64_t version = cursor_varint(from);
    unsigned newest = session_rules_newest()->version;
    if (version > newest)
        return error_newer_format(error, "the log", (unsigned)version, newest);
    const struct session_rules *rules = session_rules_table;
    while (rules->version < version)
        rules++;
    if (rules->version != version)
        cursor_fail(from);
    else if (version > all->rules.version)
        memory_change_rules(all, rules);
    return true;
}

bool settings_apply(struct sessions *all, struct cursor *entry, bool is_from_node,
                    struct error *error)
{
    memory_set_limit(all, cursor_varint(entry));
    all->next_session = cursor_varint(entry);
    for (size_t i = 0; i < all->stream_count; i++)
        all->streams[i]->is_removed = !is_from_node;
    while (cursor_left(entry) > 0) {
        struct stream_state *state = settings_take_stream(all, entry, is_from_node, error);
        if (!state)
            return false;
        state->is_removed = false;
    }
    for (size_t i = 0; i < all->stream_count; i++) {
        struct stream_state *state = all->streams[i];
        if (!state->is_removed)
            continue;
        lifecycle_end_all(state, CLOSED_BY_FLUSH);
        all->sink.retire(all->sink.context, state->stream);
    }
    memory_enforce(all);
    return true;
}
