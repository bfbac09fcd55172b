#include "session/settings.h"

#include "config/config.h"
#include "record/encoder.h"
#include "session/memory.h"
#include "session/translate.h"
#include "util/alloc.h"

/* A part is closed under the old version if the new one would drop its values, or if the defaults
 * would take it past a limit. */
static void cut_unless_it_fits(struct roster *roster, struct session *session,
                               const struct translation *translation)
{
    const struct sessions *all = roster->all;
    uint64_t added = (uint64_t)session->step_count * translation->added_bytes;
    uint64_t record_bytes =
        session->record_bytes + session->step_count * translation->added_record_bytes;
    bool fits = added == 0 ||
                (record_bytes <= translation->to->close.max_bytes &&
                 !roster_part_is_too_large(roster, record_bytes, session->step_count) &&
                 sessions_memory_bytes(all) + added <= share_for_state(all->memory_limit_bytes));
    if (translation->is_lossy || !fits)
        roster_cut(roster, session, CLOSED_BY_SCHEMA);
}

static void translate_session(struct roster *roster, struct session *session,
                              struct translation *translation)
{
    struct buffer *rows = &roster->all->scratch;
    roster_uncount(roster, session);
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
    session_set_steps(&roster->all->pool, session, buffer_slice(rows));
    roster_count(roster, session);
}

static void translate_sessions(struct roster *roster, const struct stream *to)
{
    struct translation translation;
    translation_init(&translation, roster->stream, to);
    for (size_t state = 0; state < SESSION_STATE_COUNT && !translation.is_identity; state++) {
        LIST_EACH (link, &roster->by_state[state]) {
            struct session *session = CONTAINER_OF(link, struct session, in_state);
            cut_unless_it_fits(roster, session, &translation);
            translate_session(roster, session, &translation);
        }
    }
    buffer_free(&roster->all->scratch);
    translation_release(&translation);
}

static void adopt(struct roster *roster, struct stream *stream)
{
    translate_sessions(roster, stream);
    roster->all->sink.retire(roster->all->sink.context, roster->stream);
    if (stream->version == roster->stream->version)
        stream_free(roster->versions[--roster->version_count]);
    if (roster->version_count > 0)
        stream_share_defaults(stream, roster->versions[roster->version_count - 1]);
    roster->versions =
        alloc_resize(roster->versions, roster->version_count + 1, sizeof(struct stream *));
    roster->versions[roster->version_count++] = stream;
    roster_set_stream(roster, stream);
    roster_recount_gaps(roster);
}

struct roster *settings_take_stream(struct sessions *all, struct cursor *from, bool is_offer,
                                    struct error *error)
{
    struct slice name = cursor_sized(from);
    struct slice source = cursor_sized(from);
    struct roster *roster = roster_find(all, name);
    if (roster && slice_is(source, roster->stream->source))
        return roster;
    struct stream *stream = config_parse_stream(name, source, error);
    if (!stream) {
        error->kind = ERROR_VERSION;
        error_prefix(error, "the log holds settings that this seqd cannot read");
        return NULL;
    }
    if (!roster)
        return roster_new(all, stream);
    if (is_offer && stream->version < roster->stream->version)
        stream_free(stream);
    else
        adopt(roster, stream);
    return roster;
}

bool settings_apply(struct sessions *all, struct cursor *entry, bool is_offer, struct error *error)
{
    all->memory_limit_bytes = cursor_varint(entry);
    pool_prepare(&all->pool, all->memory_limit_bytes);
    all->next_session = cursor_varint(entry);
    for (size_t i = 0; i < all->roster_count; i++)
        all->rosters[i]->is_removed = !is_offer;
    while (cursor_left(entry) > 0) {
        struct roster *roster = settings_take_stream(all, entry, is_offer, error);
        if (!roster)
            return false;
        roster->is_removed = false;
    }
    for (size_t i = 0; i < all->roster_count; i++) {
        struct roster *roster = all->rosters[i];
        if (!roster->is_removed)
            continue;
        roster_end_all(roster, CLOSED_BY_FLUSH);
        all->sink.retire(all->sink.context, roster->stream);
    }
    memory_enforce(all);
    return true;
}
