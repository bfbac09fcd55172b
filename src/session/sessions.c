#include "session/sessions.h"

#include "session/batch.h"
#include "session/erase.h"
#include "session/figures.h"
#include "session/lifecycle.h"
#include "session/memory.h"
#include "session/settings.h"
#include "util/alloc.h"

struct sessions *sessions_new(struct sink sink)
{
    struct sessions *all = alloc_zeroed(1, sizeof *all);
    all->sink = sink;
    all->rules = session_rules_table[0];
    all->by_name.item_size = sizeof(struct stream_state *);
    overview_init(&all->overview);
    usage_init(&all->session_usage);
    usage_init(&all->id_usage);
    return all;
}

void sessions_free(struct sessions *all)
{
    if (!all)
        return;
    for (size_t i = 0; i < all->stream_count; i++)
        stream_state_free(all->streams[i]);
    free(all->streams);
    intern_table_release(&all->by_name);
    offset_table_release(&all->offsets);
    pool_release(&all->pool);
    order_release(&all->order);
    buffer_free(&all->scratch);
    buffer_free(&all->filled);
    buffer_free(&all->filled_step);
    buffer_free(&all->late);
    free(all);
}

void sessions_expect_sorted_input(struct sessions *all)
{
    all->is_input_sorted = true;
}

static void expire(struct stream_state *state)
{
    while (lifecycle_expire_next(state))
        if (stream_has_window(state->stream) || state->live_steps > 0)
            memory_enforce(state->all);
    memory_expire_ids(state);
}

/* The sequences must come as if every stream were visited in turn. So those that have something due
 * are visited in that order, and with them any that gives way for memory before its turn. */
static void apply_tick(struct sessions *all, struct cursor *entry)
{
    all->now_ms += cursor_varint(entry);
    all->wall_ms = (int64_t)cursor_varint(entry);
    overview_touch_up_to(&all->overview, RANK_DUE_MS, all->now_ms);
    overview_touch_up_to(&all->overview, RANK_IDS_DUE_MS, all->now_ms);
    for (struct overview_row *row = NULL; (row = overview_next_touched(&all->overview, row));)
        expire(all->streams[row->number]);
}

static void end_stream_sessions(struct stream_state *state, enum close_reason reason)
{
    stream_state_touch(state);
    lifecycle_end_all(state, reason);
}

/* Of the stream with this name, or of every stream if the name is empty. */
static void end_sessions(struct sessions *all, struct slice stream, enum close_reason reason)
{
    struct stream_state *named = stream.size > 0 ? stream_state_find(all, stream) : NULL;
    if (named)
        end_stream_sessions(named, reason);
    for (size_t i = 0; stream.size == 0 && i < all->stream_count; i++)
        end_stream_sessions(all->streams[i], reason);
}

/* False for an entry that makes no sense. A stream that is unknown has no sessions to end. */
static bool apply_flush(struct sessions *all, struct slice bytes)
{
    struct cursor entry = cursor_of(bytes);
    struct flush_entry flush = entry_take_flush(&entry);
    if (flush.closes_all && !entry.failed)
        end_sessions(all, flush.stream, CLOSED_BY_FLUSH);
    return !entry.failed;
}

/* The same for an erase. */
static bool apply_erase(struct sessions *all, struct slice bytes)
{
    struct cursor entry = cursor_of(bytes);
    struct erase_entry erase = entry_take_erase(&entry);
    struct stream_state *state = stream_state_find(all, erase.stream);
    if (state && !entry.failed) {
        stream_state_touch(state);
        erase_sessions(state, erase);
    }
    return !entry.failed;
}

static void apply_bundle(struct sessions *all, struct cursor *entry)
{
    for (struct slice bytes; (bytes = bundle_take_batch(entry)).size > 0;) {
        struct cursor batch = cursor_of(bytes);
        bool is_batch = cursor_varint(&batch) == ENTRY_BATCH;
        if (is_batch)
            batch_apply(all, &batch);
        if (!is_batch || batch.failed)
            cursor_fail(entry);
    }
    offset_table_take(&all->offsets, entry);
}

static void apply_served(struct sessions *all, struct cursor *entry)
{
    struct served_record record = entry_take_served(entry);
    const struct stream_state *state = stream_state_find(all, record.stream);
    if (!state)
        cursor_fail(entry);
    else if (!entry->failed && all->sink.serve)
        all->sink.serve(all->sink.context, state->stream, &record, all->wall_ms);
}

bool sessions_apply(struct sessions *all, struct slice bytes, struct error *error)
{
    struct cursor entry = cursor_of(bytes);
    uint64_t type = cursor_varint(&entry);
    bool is_readable = true;
    if (type == ENTRY_BATCH)
        batch_apply(all, &entry);
    else if (type == ENTRY_BUNDLE)
        apply_bundle(all, &entry);
    else if (type == ENTRY_SERVED)
        apply_served(all, &entry);
    else if (type == ENTRY_TICK)
        apply_tick(all, &entry);
    else if (type == ENTRY_FLUSH || type == ENTRY_STREAM_FLUSH)
        entry.failed = !apply_flush(all, bytes);
    else if (type == ENTRY_ERASE)
        entry.failed = !apply_erase(all, bytes);
    else if (type == ENTRY_EOF)
        end_sessions(all, slice_of_text(""), CLOSED_BY_EOF);
    else if (type == ENTRY_SETTINGS || type == ENTRY_NODE_SETTINGS)
        is_readable = settings_apply(all, &entry, type == ENTRY_NODE_SETTINGS, error);
    else if (type == ENTRY_RULES)
        is_readable = settings_take_rules(all, &entry, error);
    else
        cursor_fail(&entry);

    if (type == ENTRY_SETTINGS || type == ENTRY_NODE_SETTINGS || type == ENTRY_RULES)
        figures_refresh_all(all);
    else
        figures_refresh_touched(all);
    return is_readable && (!entry.failed || error_of_kind(error, ERROR_DAMAGE,
                                                          "an entry in the log makes no sense"));
}

uint64_t sessions_next_due_ms(const struct sessions *all)
{
    uint64_t due_ms = overview_least(&all->overview, RANK_DUE_MS);
    uint64_t wait_ms = due_ms == UINT64_MAX ? due_ms : MAX(due_ms, all->now_ms) - all->now_ms;
    uint64_t ids_wait_ms = overview_least(&all->overview, RANK_IDS_WAIT_MS);
    return MIN(wait_ms, ids_wait_ms);
}

int64_t sessions_wall_ms(const struct sessions *all)
{
    return all->wall_ms;
}

void sessions_list_streams(const struct sessions *all, struct names *streams)
{
    for (size_t i = 0; i < all->stream_count; i++)
        if (!all->streams[i]->is_removed)
            names_add(streams, all->streams[i]->stream->name);
}

const struct offset_table *sessions_offsets(const struct sessions *all)
{
    return &all->offsets;
}

const struct session_rules *sessions_rules(const struct sessions *all)
{
    return &all->rules;
}

size_t sessions_memory_bytes(const struct sessions *all)
{
    return memory_used_bytes(all);
}

struct prospect sessions_prospect(const struct sessions *all)
{
    const struct overview *overview = &all->overview;
    return (struct prospect){
        .bytes = overview->bytes,
        .files = overview->files,
        .largest_context_bytes = overview_greatest(overview, RANK_CONTEXT_BYTES),
        .largest_growth_bytes = overview_greatest(overview, RANK_GROWTH_BYTES),
        .most_gaps = overview_greatest(overview, RANK_GAPS),
    };
}

bool sessions_stats(struct sessions *all, size_t index, struct session_stats *stats)
{
    if (index >= all->stream_count)
        return false;
    struct stream_state *state = all->streams[index];
    *stats = state->stats;
    stats->stream = state->stream->name;
    stats->sessions_open = state->table.count;
    stats->ids = ids_count(&state->ids);
    memset(&state->stats.recent, 0, sizeof state->stats.recent);
    list_remove(&state->row.in_unreported);
    return true;
}

bool sessions_changed_stats(struct sessions *all, struct session_stats *stats)
{
    const struct link *head = &all->overview.unreported;
    return !list_is_empty(head) &&
           sessions_stats(all, CONTAINER_OF(head->next, struct overview_row, in_unreported)->number,
                          stats);
}

bool sessions_are_oversized(const struct sessions *all)
{
    return pool_is_oversized(&all->pool, all->memory_limit_bytes);
}
