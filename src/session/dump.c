#include "session/dump.h"

#include "session/dump_places.h"
#include "session/figures.h"
#include "session/memory.h"
#include "session/part.h"
#include "session/past.h"
#include "session/settings.h"

#define IDS_IN_ITEM 256
/* No version of the rules may have a higher `kept_capacity_max`. */
#define KEPT_CAPACITY_MAX (64 * KIB)

/* In the head, in place of the size of the first stream's name, which is never 0. */
#define RULES_FOLLOW 0

void dump_save_head(const struct sessions *all, struct buffer *to)
{
    buffer_add_varint(to, all->now_ms);
    buffer_add_varint(to, (uint64_t)all->wall_ms);
    buffer_add_varint(to, all->next_session);
    buffer_add_varint(to, all->memory_limit_bytes);
    if (all->rules.version > 1) {
        buffer_add_byte(to, RULES_FOLLOW);
        buffer_add_varint(to, all->rules.version);
    }
    for (size_t i = 0; i < all->stream_count; i++) {
        const struct stream_state *state = all->streams[i];
        for (size_t j = 0; j < state->version_count; j++) {
            entry_add_stream(to, state->versions[j]);
            buffer_add_varint(to, state->is_removed);
        }
    }
}

bool dump_restore_head(struct sessions *all, struct cursor *from, struct error *error)
{
    all->now_ms = cursor_varint(from);
    all->wall_ms = (int64_t)cursor_varint(from);
    all->next_session = cursor_varint(from);
    memory_set_limit(all, cursor_varint(from));
    if (cursor_left(from) > 0 && *from->at == RULES_FOLLOW) {
        from->at++;
        if (!settings_take_rules(all, from, error))
            return false;
    }
    while (cursor_left(from) > 0) {
        struct stream_state *state = settings_take_stream(all, from, false, error);
        if (!state)
            return false;
        state->is_removed = cursor_varint(from);
    }
    return true;
}

static void save_part(const struct session *session, uint64_t now_ms, struct buffer *to)
{
    buffer_add_varint(to, now_ms - session->opened_ms);
    buffer_add_varint(to, session->step_count);
    buffer_add_varint(to, session->record_bytes);
    buffer_add_varint(to, session->steps_capacity);
    buffer_add_sized(to, slice_of(session->steps, session->steps_size));
}

static void save_partial_step(const struct partial_step *partial, struct buffer *to)
{
    buffer_add_sized(to, slice_of(partial->samples, partial->count * sizeof(float)));
    buffer_add_sized(to, slice_of(&partial->byte, partial->has_byte));
}

static void restore_partial_step(const struct stream *stream, struct session *session,
                                 struct cursor *from)
{
    struct slice samples = cursor_sized(from);
    struct slice byte = cursor_sized(from);
    struct partial_step *partial = session_make_partial(session, stream);
    if (partial_step_fill(partial, &samples, true) || partial_step_fill(partial, &byte, false)) {
        partial->count = 0;
        cursor_fail(from);
    }
}

static void save_session(const struct stream_state *state, const struct session *session,
                         struct buffer *to)
{
    uint64_t now_ms = state->all->now_ms;
    buffer_add_sized(to, session_key(session));
    buffer_add_varint(to, session->context_capacity);
    buffer_add_varint(to, session->id);
    buffer_add_varint(to, session->part);
    buffer_add_varint(to, session->phase);
    buffer_add_varint(to, now_ms - session->since_ms);
    buffer_add_varint(to, session->has_new_context);
    buffer_add_sized(to, session_context(session));
    buffer_add_varint(to, list_is_empty(&session->in_age) ? 0 : session->age_rank);
    if (!list_is_empty(&session->in_age))
        save_part(session, now_ms, to);
    if (state->places_steps)
        buffer_add_varint(to, dump_count_places(session));
    if (session_partial(session))
        save_partial_step(session_partial(session), to);
}

static void restore_part(struct stream_state *state, struct session *session, struct cursor *from)
{
    list_append(&state->by_age, &session->in_age);
    session->opened_ms = state->all->now_ms - cursor_varint(from);
    session->step_count = (uint32_t)cursor_varint(from);
    session->record_bytes = (uint32_t)cursor_varint(from);
    uint64_t capacity = cursor_varint(from);
    struct slice steps = cursor_sized(from);
    if (capacity > MAX(2 * steps.size, KEPT_CAPACITY_MAX))
        cursor_fail(from);
    else if (capacity > 0)
        session_reserve_steps(&state->all->pool, session, capacity);
    session_set_steps(&state->all->pool, session, steps);
    /* An open part that holds nothing would be due for ever, since cutting it does nothing. */
    if (session->step_count > session->steps_size ||
        (session->step_count == 0 && !session->has_new_context) || stream_has_window(state->stream))
        cursor_fail(from);
}

static void restore_session(struct stream_state *state, struct cursor *from)
{
    struct slice key = cursor_sized(from);
    uint64_t context_capacity = cursor_varint(from);
    uint64_t hash = table_hash(&state->table, key);
    if (key.size > STREAM_KEY_MAX || context_capacity > GIB ||
        table_find(&state->table, hash, key)) {
        cursor_fail(from);
        return;
    }
    struct session *session =
        session_new(&state->all->pool, key, context_capacity, cursor_varint(from));
    session->part = (uint32_t)cursor_varint(from);
    session->phase = (uint8_t)(cursor_varint(from) % SESSION_PHASE_COUNT);
    session->since_ms = state->all->now_ms - cursor_varint(from);
    session->has_new_context = cursor_varint(from);
    session_set_context(session, cursor_sized(from));
    session->age_rank = (uint32_t)cursor_varint(from);
    if (session->age_rank > 0)
        restore_part(state, session, from);
    if (state->places_steps)
        session_make_extras(session)->saved_place_count = cursor_varint(from);
    if (cursor_left(from) > 0 && state->stream->audio.feature)
        restore_partial_step(state->stream, session, from);
    if (from->failed) {
        session_free(&state->all->pool, session);
        return;
    }
    if (state->stream->held_count > 0)
        session_make_held(session, state->stream);
    list_append(&state->by_phase[session->phase], &session->in_state);
    table_insert(&state->table, hash, session);
    stream_state_count(state, session);
}

static void save_ids(const struct ids *ids, size_t first, struct buffer *to)
{
    uint64_t before_ms = 0;
    for (size_t i = first; i < MIN(first + IDS_IN_ITEM, ids_count(ids)); i++) {
        struct id id;
        uint64_t ms = ids_get(ids, i, &id);
        uint8_t *at = buffer_reserve(to, VARINT_MAX + sizeof id);
        buffer_commit(to, slice_put(varint_put(at, ms - before_ms), slice_of(&id, sizeof id)));
        before_ms = ms;
    }
}

static void restore_ids(struct stream_state *state, struct cursor *from)
{
    for (uint64_t ms = 0; cursor_left(from) > 0;) {
        ms += cursor_varint(from);
        const struct id *id = (const struct id *)cursor_bytes(from, sizeof *id).data;
        if (!from->failed)
            ids_add(&state->ids, id, ms);
    }
    stream_state_count_ids(state);
}

static void save_producer(const struct producer *producer, struct buffer *to)
{
    buffer_add(to, &producer->id, sizeof producer->id);
    buffer_add_varint(to, producer->last_ms);
    for (size_t i = 0; i < producer->range_count; i++) {
        buffer_add_varint(to, producer->ranges[i].first);
        buffer_add_varint(to, producer->ranges[i].last);
    }
}

static void restore_producer(struct stream_state *state, struct cursor *from)
{
    struct producers *producers = &state->producers;
    const struct id *id = (const struct id *)cursor_bytes(from, sizeof *id).data;
    if (from->failed)
        return;
    struct producer *producer = producers_touch(producers, id, cursor_varint(from));
    while (cursor_left(from) > 0) {
        uint64_t first = cursor_varint(from);
        producers_insert_range(producers, producer, producer->range_count,
                               (struct serial_range){first, cursor_varint(from)});
    }
    stream_state_count_ids(state);
}

static void save_pasts(const struct stream_state *state, const struct dump_writer *writer)
{
    for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++) {
        LIST_EACH (link, &state->by_phase[phase]) {
            const struct session *session = CONTAINER_OF(link, struct session, in_state);
            if (session_past(session))
                past_save(session, dump_begin_item(writer, DUMP_PAST));
        }
    }
}

static void save_offsets(const struct sessions *all, next_item *next, void *context)
{
    for (const struct offset_table_row *row = all->offsets.first; row; row = row->next) {
        struct buffer *to = next(context);
        buffer_add_byte(to, DUMP_OFFSETS);
        offsets_add(to, row->stream, row->topic, &row->offsets, NULL);
    }
}

/* The offsets come first and last. If damage took them, their topics would be read again. */
void dump_save_rest(struct sessions *all, next_item *next, void *context)
{
    save_offsets(all, next, context);
    for (size_t i = 0; i < all->stream_count; i++) {
        struct stream_state *state = all->streams[i];
        struct dump_writer writer = {next, context, i};
        /* Sessions are saved in the order of `by_phase`, so a rank records that of `by_age`. */
        uint32_t rank = 0;
        LIST_EACH (link, &state->by_age)
            CONTAINER_OF(link, struct session, in_age)->age_rank = ++rank;
        for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++)
            LIST_EACH (link, &state->by_phase[phase])
                save_session(state, CONTAINER_OF(link, struct session, in_state),
                             dump_begin_item(&writer, DUMP_SESSION));
        /* The ranks overwrote each session's `last_step`. */
        part_recount_gaps(state);
        if (state->places_steps)
            dump_save_places(state, &writer);
        if (state->live_steps > 0)
            save_pasts(state, &writer);
        for (size_t first = 0; first < ids_count(&state->ids); first += IDS_IN_ITEM)
            save_ids(&state->ids, first, dump_begin_item(&writer, DUMP_IDS));
        LIST_EACH (link, &state->producers.by_time)
            save_producer(CONTAINER_OF(link, struct producer, link),
                          dump_begin_item(&writer, DUMP_PRODUCER));
    }
    save_offsets(all, next, context);
    figures_refresh_all(all); /* for the gaps that were counted again */
}

void dump_restore_item(struct sessions *all, struct cursor *from)
{
    uint64_t type = cursor_varint(from);
    if (type == DUMP_OFFSETS) {
        offset_table_take(&all->offsets, from);
        return;
    }
    uint64_t index = cursor_varint(from);
    struct stream_state *state = index < all->stream_count ? all->streams[index] : NULL;
    if (type == DUMP_SESSION && state)
        restore_session(state, from);
    else if (type == DUMP_PAST && state)
        past_restore(state, from);
    else if (type == DUMP_IDS && state)
        restore_ids(state, from);
    else if (type == DUMP_PRODUCER && state)
        restore_producer(state, from);
    else if ((type == DUMP_SPANS || type == DUMP_RUN || type == DUMP_HISTORY) && state)
        dump_restore_places(state, type, from);
    else
        cursor_fail(from);
}

static uint32_t rank_of(const struct link *link)
{
    return CONTAINER_OF(link, struct session, in_age)->age_rank;
}

/* A radix sort, a byte at a time: it needs no memory, whatever gaps or repeats the ranks have. */
static void order_by_age(struct link *by_age)
{
    uint32_t greatest = 1;
    for (unsigned shift = 0; shift < 32 && greatest >> shift > 0; shift += 8) {
        struct link buckets[256];
        for (size_t i = 0; i < COUNT_OF(buckets); i++)
            list_init(&buckets[i]);
        while (!list_is_empty(by_age)) {
            struct link *link = by_age->next;
            greatest = MAX(greatest, rank_of(link));
            list_remove(link);
            list_append(&buckets[rank_of(link) >> shift & 0xff], link);
        }
        for (size_t i = 0; i < COUNT_OF(buckets); i++)
            list_append_all(by_age, &buckets[i]);
    }
}

void dump_restore_finish(struct sessions *all)
{
    for (size_t i = 0; i < all->stream_count; i++) {
        if (all->streams[i]->places_steps)
            dump_finish_places(all->streams[i]);
        order_by_age(&all->streams[i]->by_age);
        part_recount_gaps(all->streams[i]);
    }
    figures_refresh_all(all);
}
