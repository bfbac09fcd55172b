#include "session/settings.h"

#include "config/load.h"
#include "record/encoder.h"
#include "session/memory.h"
#include "session/translate.h"
#include "util/alloc.h"

/* A part is closed under the old version if the new one would drop its values, or if the defaults
 * would take it past a limit. */
static void cut_unless_it_fits(struct stream_state *state, struct session *session,
                               const struct translation *translation)
{
    const struct sessions *all = state->all;
    uint64_t added = (uint64_t)session->step_count * translation->added_bytes;
    uint64_t record_bytes =
        session->record_bytes + session->step_count * translation->added_record_bytes;
    bool fits =
        added == 0 || (record_bytes <= translation->to->close.max_bytes &&
                       !stream_state_part_is_too_large(state, record_bytes, session->step_count) &&
                       memory_used_bytes(all) + added <= all->state_max_bytes);
    if (translation->is_lossy || !fits)
        stream_state_cut(state, session, CLOSED_BY_SCHEMA);
}

static void translate_session(struct stream_state *state, struct session *session,
                              struct translation *translation)
{
    struct buffer *rows = &state->all->scratch;
    stream_state_uncount(state, session);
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
    session_set_steps(&state->all->pool, session, buffer_slice(rows));
    stream_state_count(state, session);
}

static void translate_sessions(struct stream_state *state, const struct stream *to)
{
    struct translation translation;
    translation_init(&translation, state->stream, to);
    for (size_t phase = 0; phase < SESSION_PHASE_COUNT && !translation.is_identity; phase++) {
        LIST_EACH (link, &state->by_phase[phase]) {
            struct session *session = CONTAINER_OF(link, struct session, in_state);
            cut_unless_it_fits(state, session, &translation);
            translate_session(state, session, &translation);
        }
    }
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
    stream_state_recount_gaps(state);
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
        stream_state_end_all(state, CLOSED_BY_FLUSH);
        all->sink.retire(all->sink.context, state->stream);
    }
    memory_enforce(all);
    return true;
}
