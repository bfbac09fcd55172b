#include "session/sessions.h"

#include "config/config.h"
#include "session/roster.h"
#include "util/alloc.h"

struct sessions {
    struct commons commons;
    struct roster **rosters; /* in the order in which the log first named their streams */
    size_t roster_count;
};

struct sessions *sessions_new(struct sink sink)
{
    struct sessions *sessions = alloc_zeroed(1, sizeof *sessions);
    sessions->commons.sink = sink;
    return sessions;
}

void sessions_free(struct sessions *sessions)
{
    if (!sessions)
        return;
    for (size_t i = 0; i < sessions->roster_count; i++)
        roster_free(sessions->rosters[i]);
    free(sessions->rosters);
    order_release(&sessions->commons.order);
    buffer_free(&sessions->commons.scratch);
    free(sessions);
}

static struct roster *find_roster(const struct sessions *sessions, struct slice name)
{
    for (size_t i = 0; i < sessions->roster_count; i++)
        if (slice_is(name, sessions->rosters[i]->stream->name))
            return sessions->rosters[i];
    return NULL;
}

static void apply_tick(struct sessions *sessions, struct cursor *entry)
{
    sessions->commons.now_ms += cursor_varint(entry);
    sessions->commons.wall_ms = (int64_t)cursor_varint(entry);
    for (size_t i = 0; i < sessions->roster_count; i++)
        roster_expire(sessions->rosters[i]);
}

static bool same_features(const struct feature *a, const struct feature *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(a[i].name, b[i].name) != 0 || !feature_same_layout(&a[i], &b[i]))
            return false;
    return true;
}

static bool same_rows(const struct stream *a, const struct stream *b)
{
    return a->context_count == b->context_count && a->step_count == b->step_count &&
           same_features(&a->key, &b->key, 1) &&
           same_features(a->context, b->context, a->context_count) &&
           same_features(a->steps, b->steps, a->step_count);
}

static bool adopt_stream(struct sessions *sessions, struct slice name, struct slice source,
                         struct error *error)
{
    struct roster *roster = find_roster(sessions, name);
    if (roster && slice_is(source, roster->stream->source))
        return true;
    struct stream *stream = config_parse_stream(name, source, error);
    if (!stream)
        return false;
    if (roster) {
        if (!same_rows(roster->stream, stream))
            roster_end_all(roster, CLOSED_BY_SCHEMA);
        sessions->commons.sink.retire(sessions->commons.sink.context, roster->stream);
        stream_free(roster->stream);
        roster->stream = stream;
        return true;
    }
    sessions->rosters =
        alloc_resize(sessions->rosters, sessions->roster_count + 1, sizeof(struct roster *));
    sessions->rosters[sessions->roster_count++] = roster_new(&sessions->commons, stream);
    return true;
}

static bool apply_settings(struct sessions *sessions, struct cursor *entry, struct error *error)
{
    sessions->commons.memory_limit_bytes = cursor_varint(entry);
    sessions->commons.next_session = cursor_varint(entry);
    while (cursor_left(entry) > 0) {
        struct slice name = cursor_sized(entry);
        if (!adopt_stream(sessions, name, cursor_sized(entry), error))
            return false;
    }
    return true;
}

static void apply_batch(struct sessions *sessions, struct cursor *entry)
{
    struct roster *roster = find_roster(sessions, cursor_sized(entry));
    if (!roster || cursor_varint(entry) != roster->stream->version) {
        cursor_fail(entry);
        return;
    }
    while (cursor_left(entry) > 0) {
        struct event event;
        entry_take_event(entry, &event);
        if (!entry->failed)
            roster_add_event(roster, &event);
    }
}

static void apply_flush(struct sessions *sessions, struct cursor *entry)
{
    if (cursor_varint(entry))
        for (size_t i = 0; i < sessions->roster_count; i++)
            roster_end_all(sessions->rosters[i], CLOSED_BY_FLUSH);
}

bool sessions_apply(struct sessions *sessions, struct slice bytes, struct error *error)
{
    struct cursor entry = cursor_of(bytes);
    uint64_t type = cursor_varint(&entry);
    if (type == ENTRY_BATCH)
        apply_batch(sessions, &entry);
    else if (type == ENTRY_TICK)
        apply_tick(sessions, &entry);
    else if (type == ENTRY_FLUSH)
        apply_flush(sessions, &entry);
    else if (type != ENTRY_SETTINGS)
        cursor_fail(&entry);
    else if (!apply_settings(sessions, &entry, error)) {
        error->kind = ERROR_VERSION;
        return error_prefix(error, "the log holds settings that this seqd cannot read");
    }
    return !entry.failed ||
           error_of_kind(error, ERROR_DAMAGE, "an entry in the log makes no sense");
}

uint64_t sessions_next_due_ms(const struct sessions *sessions)
{
    uint64_t due_ms = UINT64_MAX;
    for (size_t i = 0; i < sessions->roster_count; i++) {
        uint64_t roster_ms = roster_due_ms(sessions->rosters[i]);
        due_ms = LESSER(due_ms, roster_ms);
    }
    uint64_t now_ms = sessions->commons.now_ms;
    return due_ms == UINT64_MAX ? due_ms : GREATER(due_ms, now_ms) - now_ms;
}

size_t sessions_memory_bytes(const struct sessions *sessions)
{
    return sessions->commons.session_bytes;
}

bool sessions_tally(struct sessions *sessions, size_t index, struct tally *tally)
{
    if (index >= sessions->roster_count)
        return false;
    struct roster *roster = sessions->rosters[index];
    *tally = roster->tally;
    tally->stream = roster->stream->name;
    tally->sessions_open = roster->table.count;
    memset(&roster->tally.recent, 0, sizeof roster->tally.recent);
    return true;
}
