#include "session/settings.h"

#include "config/load.h"
#include "record/encoder.h"
#include "session/memory.h"
#include "session/translate.h"
#include "util/alloc.h"

/* A part is closed under the old version if the new one would drop its values, or if the defaults
 * would take it past a limit. */
static void cut_unless_it_fits(struct stream_state *stream_state, struct session *session,
                               const struct translation *translation)
{
    const struct sessions *all = stream_state->all;
    uint64_t added = (uint64_t)session->step_count * translation->added_bytes;
    uint64_t record_bytes =
        session->record_bytes + session->step_count * translation->added_record_bytes;
    bool fits = added == 0 ||
                (record_bytes <= translation->to->close.max_bytes &&
                 !stream_state_part_is_too_large(stream_state, record_bytes, session->step_count) &&
                 sessions_memory_bytes(all) + added <= share_for_state(all->memory_limit_bytes));
    if (translation->is_lossy || !fits)
        stream_state_cut(stream_state, session, CLOSED_BY_SCHEMA);
}

static void translate_session(struct stream_state *stream_state, struct session *session,
                              struct translation *translation)
{
    struct buffer *rows = &stream_state->all->scratch;
    stream_state_uncount(stream_state, session);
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
    session_set_steps(&stream_state->all->pool, session, buffer_slice(rows));
    stream_state_count(stream_state, session);
}

static void translate_sessions(struct stream_state *stream_state, const struct stream *to)
{
    struct translation translation;
    translation_init(&translation, stream_state->stream, to);
    for (size_t state = 0; state < SESSION_STATE_COUNT && !translation.is_identity; state++) {
        LIST_EACH (link, &stream_state->by_state[state]) {
            struct session *session = CONTAINER_OF(link, struct session, in_state);
            cut_unless_it_fits(stream_state, session, &translation);
            translate_session(stream_state, session, &translation);
        }
    }
    buffer_free(&stream_state->all->scratch);
    translation_release(&translation);
}

static void adopt(struct stream_state *stream_state, struct stream *stream)
{
    translate_sessions(stream_state, stream);
    stream_state->all->sink.retire(stream_state->all->sink.context, stream_state->stream);
    if (stream->version == stream_state->stream->version)
        stream_free(stream_state->versions[--stream_state->version_count]);
    if (stream_state->version_count > 0)
        stream_share_defaults(stream, stream_state->versions[stream_state->version_count - 1]);
    stream_state->versions = alloc_resize(stream_state->versions, stream_state->version_count + 1,
                                          sizeof(struct stream *));
    stream_state->versions[stream_state->version_count++] = stream;
    stream_state_set_stream(stream_state, stream);
    stream_state_recount_gaps(stream_state);
}

struct stream_state *settings_take_stream(struct sessions *all, struct cursor *from,
                                          bool is_from_node, struct error *error)
{
    struct slice name = cursor_sized(from);
    struct slice source = cursor_sized(from);
    struct stream_state *stream_state = stream_state_find(all, name);
    if (stream_state && slice_is(source, stream_state->stream->source))
        return stream_state;
    struct stream *stream = config_parse_stream(name, source, error);
    if (!stream) {
        error->kind = ERROR_VERSION;
        error_prefix(error, "the log holds settings that this seqd cannot read");
        return NULL;
    }
    if (!stream_state)
        return stream_state_new(all, stream);
    if (is_from_node && stream->version < stream_state->stream->version)
        stream_free(stream);
    else
        adopt(stream_state, stream);
    return stream_state;
}

bool settings_apply(struct sessions *all, struct cursor *entry, bool is_from_node,
                    struct error *error)
{
    all->memory_limit_bytes = cursor_varint(entry);
    pool_prepare(&all->pool, all->memory_limit_bytes);
    all->next_session = cursor_varint(entry);
    for (size_t i = 0; i < all->stream_state_count; i++)
        all->stream_states[i]->is_removed = !is_from_node;
    while (cursor_left(entry) > 0) {
        struct stream_state *stream_state = settings_take_stream(all, entry, is_from_node, error);
        if (!stream_state)
            return false;
        stream_state->is_removed = false;
    }
    for (size_t i = 0; i < all->stream_state_count; i++) {
        struct stream_state *stream_state = all->stream_states[i];
        if (!stream_state->is_removed)
            continue;
        stream_state_end_all(stream_state, CLOSED_BY_FLUSH);
        all->sink.retire(all->sink.context, stream_state->stream);
    }
    memory_enforce(all);
    return true;
}
