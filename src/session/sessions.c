#include "session/sessions.h"

#include "session/batch.h"
#include "session/emit.h"
#include "session/erase.h"
#include "session/lifecycle.h"
#include "session/memory.h"
#include "session/settings.h"
#include "util/alloc.h"

struct sessions *sessions_new(struct sink sink)
{
    struct sessions *all = alloc_zeroed(1, sizeof *all);
    all->sink = sink;
    all->rules = session_rules_table[0];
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

static void apply_tick(struct sessions *all, struct cursor *entry)
{
    all->now_ms += cursor_varint(entry);
    all->wall_ms = (int64_t)cursor_varint(entry);
    for (size_t i = 0; i < all->stream_count; i++) {
        while (lifecycle_expire_next(all->streams[i]))
            if (stream_has_window(all->streams[i]->stream) || all->streams[i]->live_steps > 0)
                memory_enforce(all);
        memory_expire_ids(all->streams[i]);
    }
}

/* Of the stream with this name, or of every stream if the name is empty. */
static void end_sessions(struct sessions *all, struct slice stream, enum close_reason reason)
{
    for (size_t i = 0; i < all->stream_count; i++)
        if (stream.size == 0 || slice_is(stream, all->streams[i]->stream->name))
            lifecycle_end_all(all->streams[i], reason);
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
    if (state && !entry.failed)
        erase_sessions(state, erase);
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
    return is_readable && (!entry.failed || error_of_kind(error, ERROR_DAMAGE,
                                                          "an entry in the log makes no sense"));
}

uint64_t sessions_next_due_ms(const struct sessions *all)
{
    uint64_t due_ms = UINT64_MAX;
    for (size_t i = 0; i < all->stream_count; i++) {
        const struct stream_state *state = all->streams[i];
        uint64_t stream_ms = lifecycle_due_ms(state);
        due_ms = MIN(due_ms, stream_ms);
        /* Ids need no punctual tick: the one before the next batch expires them in time. */
        if (ids_count(&state->ids) > 0 || state->producers.count > 0)
            due_ms = MIN(due_ms, all->now_ms + MAX(state->stream->dedupe_window_ms, 1000));
    }
    return due_ms == UINT64_MAX ? due_ms : MAX(due_ms, all->now_ms) - all->now_ms;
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
    struct prospect pending = {0};
    for (size_t i = 0; i < all->stream_count; i++) {
        const struct stream_state *state = all->streams[i];
        const struct stream *stream = state->stream;
        uint64_t records = state->table.count + state->further_records;
        size_t padded = stream->audio.feature ? stream->audio.feature->width * sizeof(float) : 0;
        uint64_t cuts = emit_cuts_max(state);
        records += cuts;
        pending.bytes += state->record_bytes + records * (state->overhead_bytes + padded) +
                         cuts * (STREAM_KEY_MAX + state->largest_context_bytes);
        pending.files += MIN(records, output_rules_open_files(&stream->output)) +
                         records / stream->output.rotate.max_records;
        pending.files += state->live_steps > 0 ? MAX(stream->output.split_count, 1) : 0;
        pending.largest_context_bytes =
            MAX(pending.largest_context_bytes, state->largest_context_bytes);
        pending.largest_growth_bytes =
            MAX(pending.largest_growth_bytes, state->largest_growth_bytes);
        pending.most_gaps = MAX(pending.most_gaps, state->most_gaps);
    }
    return pending;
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
    return true;
}

bool sessions_are_oversized(const struct sessions *all)
{
    return pool_is_oversized(&all->pool, all->memory_limit_bytes);
}
