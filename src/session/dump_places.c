#include "session/dump_places.h"

#include "session/windows.h"

#define ITEM_BYTES (64 * KIB)

static void add_place(struct buffer *to, int64_t place)
{
    buffer_add_varint(to, (uint64_t)place);
}

static int64_t take_place(struct cursor *from)
{
    return (int64_t)cursor_varint(from);
}

static struct buffer *begin(const struct dump_writer *writer, enum dump_item type,
                            const struct session *session)
{
    struct buffer *to = dump_begin_item(writer, type);
    buffer_add_sized(to, session_key(session));
    return to;
}

/* Spans */

static void save_spans(const struct dump_writer *writer, const struct session *session)
{
    const struct runs *runs = session_runs(session);
    if (!runs || !runs->spans.root)
        return;
    struct buffer *to = begin(writer, DUMP_SPANS, session);
    TREE_EACH (node, &runs->spans) {
        add_place(to, node->key);
        add_place(to, CONTAINER_OF(node, struct run, in_spans)->last);
    }
}

static void restore_spans(struct session *session, struct cursor *from)
{
    if (session_runs(session))
        cursor_fail(from);
    for (int64_t before = INT64_MIN; cursor_left(from) > 0;) {
        int64_t first = take_place(from);
        int64_t last = take_place(from);
        if (first < before || last < first)
            cursor_fail(from);
        if (!from->failed)
            runs_add_span(session_make_runs(session), first, last);
        before = last;
    }
}

/* Open runs */

static void save_run(const struct dump_writer *writer, const struct run *run, uint64_t now_ms)
{
    struct tree_node *node = tree_first(&run->steps);
    size_t index = 0;
    do {
        struct buffer *to = begin(writer, DUMP_RUN, run->session);
        add_place(to, run->in_session.key);
        add_place(to, run->last);
        buffer_add_varint(to, run->has_written);
        add_place(to, run->last_written);
        buffer_add_varint(to, now_ms - run->since_ms);
        for (size_t end = to->size + ITEM_BYTES; node && to->size < end; node = tree_next(node)) {
            buffer_add_varint(to, index++ < run->overlap);
            add_place(to, node->key);
            buffer_add_varint(to, now_ms - item_of(node)->arrived_ms);
            buffer_add_sized(to, item_bytes(item_of(node)));
        }
    } while (node);
}

/* The run that an earlier item began, or else a new one. NULL if it would overlap another. */
static struct run *find_run(struct session *session, int64_t first, int64_t last)
{
    struct runs *runs = session_make_runs(session);
    struct run *before = run_of(tree_floor(&runs->all, last));
    if (before && !before->has_ended && before->in_session.key == first && before->last == last)
        return before;
    if (before && (before->has_ended ? before->last > first : before->last >= first))
        return NULL;
    struct run *run = runs_begin(runs, first);
    run->last = last;
    return run;
}

static void restore_step(struct stream_state *state, struct run *run, struct cursor *from)
{
    struct runs *runs = session_runs(run->session);
    struct run_setting setting = stream_state_run_setting(state);
    bool is_written = cursor_varint(from);
    int64_t place = take_place(from);
    uint64_t age_ms = cursor_varint(from);
    struct slice row = cursor_sized(from);
    size_t count = tree_count(&run->steps);
    if (place < run->in_session.key || place > run->last || age_ms > state->all->now_ms ||
        row.size < state->stream->step_count ||
        (is_written && (run->overlap < count || count + 1 >= state->stream->window.steps)))
        cursor_fail(from);
    if (from->failed)
        return;
    run_add_step(runs, &setting, run, place, row, state->all->now_ms - age_ms);
    run->overlap += is_written;
    runs->unwritten_count -= is_written;
}

static void restore_run(struct stream_state *state, struct session *session, struct cursor *from)
{
    int64_t first = take_place(from);
    int64_t last = take_place(from);
    bool has_written = cursor_varint(from);
    int64_t last_written = take_place(from);
    uint64_t age_ms = cursor_varint(from);
    bool is_sound = !from->failed && first <= last && age_ms <= state->all->now_ms;
    struct run *run = is_sound ? find_run(session, first, last) : NULL;
    if (!run) {
        cursor_fail(from);
        return;
    }
    run->session = session;
    run->has_written = has_written;
    run->last_written = last_written;
    run->since_ms = state->all->now_ms - age_ms;
    while (cursor_left(from) > 0)
        restore_step(state, run, from);
    windows_restore_run(state, run);
}

/* Held values */

static void save_history(const struct dump_writer *writer, const struct session *session,
                         size_t index)
{
    const struct held *held = session_held(session);
    const struct held_history *history = &held->histories[index];
    struct tree_node *node = tree_first(&history->changes);
    do {
        struct buffer *to = begin(writer, DUMP_HISTORY, session);
        add_place(to, held->lowest_in_part);
        buffer_add_varint(to, held->has_written);
        add_place(to, held->highest_written);
        buffer_add_varint(to, index);
        buffer_add_varint(to, history->has_forgotten);
        buffer_add_varint(to, history->largest_bytes);
        for (size_t end = to->size + ITEM_BYTES; node && to->size < end; node = tree_next(node)) {
            add_place(to, node->key);
            buffer_add_sized(to, item_bytes(item_of(node)));
        }
    } while (node);
}

static void restore_history(struct stream_state *state, struct session *session,
                            struct cursor *from)
{
    struct held *held = session_held(session);
    held->lowest_in_part = take_place(from);
    held->has_written = cursor_varint(from);
    held->highest_written = take_place(from);
    uint64_t index = cursor_varint(from);
    if (index >= held->count) {
        cursor_fail(from);
        return;
    }
    struct held_history *history = &held->histories[index];
    history->has_forgotten = cursor_varint(from);
    held_note_size(held, history, (uint32_t)cursor_varint(from));
    while (cursor_left(from) > 0) {
        int64_t place = take_place(from);
        struct slice value = cursor_sized(from);
        if (!from->failed)
            held_set(held, &state->all->pool, history, place, value);
    }
}

/* Sessions */

uint64_t dump_count_places(const struct session *session)
{
    const struct runs *runs = session_runs(session);
    const struct held *held = session_held(session);
    return (runs ? tree_count(&runs->all) + runs->step_count : 0) + (held ? held->change_count : 0);
}

/* Runs are saved in the order of `runs_by_idle`, which restoring them therefore rebuilds. */
void dump_save_places(const struct stream_state *state, const struct dump_writer *writer)
{
    for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++) {
        LIST_EACH (link, &state->by_phase[phase]) {
            const struct session *session = CONTAINER_OF(link, struct session, in_state);
            save_spans(writer, session);
            for (size_t i = 0; session_held(session) && i < session_held(session)->count; i++)
                save_history(writer, session, i);
        }
    }
    LIST_EACH (link, &state->runs_by_idle)
        save_run(writer, CONTAINER_OF(link, struct run, in_idle), state->all->now_ms);
}

void dump_restore_places(struct stream_state *state, enum dump_item type, struct cursor *from)
{
    const struct stream *stream = state->stream;
    struct slice key = cursor_sized(from);
    struct session *session = table_find(&state->table, table_hash(&state->table, key), key);
    if (type == DUMP_HISTORY ? stream->held_count == 0 : !stream_has_window(stream))
        cursor_fail(from);
    if (!session || from->failed) {
        from->at = from->end;
        return;
    }
    stream_state_uncount(state, session);
    if (type == DUMP_SPANS)
        restore_spans(session, from);
    else if (type == DUMP_RUN)
        restore_run(state, session, from);
    else
        restore_history(state, session, from);
    stream_state_count(state, session);
}

void dump_finish_places(struct stream_state *state)
{
    for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++) {
        const struct link *head = &state->by_phase[phase];
        for (struct link *link = head->next; link != head;) {
            struct session *session = CONTAINER_OF(link, struct session, in_state);
            link = link->next;
            if (dump_count_places(session) == session->extras->saved_place_count)
                continue;
            windows_abandon_runs(state, session);
            stream_state_remove(state, session);
        }
    }
}
