#include "session/batch.h"

#include "schema/row.h"
#include "session/lifecycle.h"
#include "session/lookahead.h"
#include "session/marks.h"
#include "session/memory.h"
#include "session/translate.h"
#include "session/windows.h"
#include "util/alloc.h"

struct batch_reader {
    struct stream_state *state;
    const struct batch_head *head;
    struct origin origin;
    bool is_retry;
    struct marks marks;
    uint64_t index;         /* of the event in its request */
    struct table_hint hint; /* for its key */

    /* From the batch's schema version to the current one, a version at a time. These exist only
     * if the config changed while the request was in flight, or another node has a newer one. */
    struct translation *translations;
    size_t translation_count;
    struct buffer rows[2];
};

static bool remember_origin(struct stream_state *state, struct origin origin)
{
    if (origin.serial == 0)
        return stream_state_remember(state, origin.id);
    struct producers *producers = &state->producers;
    bool is_new =
        producers_add_serial(producers, producers_touch(producers, origin.id, state->all->now_ms),
                             origin.serial, state->all->rules.producer_ranges_max);
    stream_state_count_ids(state);
    return is_new;
}

/* The event must have at most one step. */
static void add_translated(struct batch_reader *reader, struct event event)
{
    for (size_t i = 0; i < reader->translation_count; i++) {
        struct buffer *rows = &reader->rows[i % 2];
        rows->size = 0;
        translate_context(&reader->translations[i], event.context, rows);
        size_t context_size = rows->size;
        if (event.step_count > 0)
            translate_step(&reader->translations[i], event.steps.data, rows);
        event.context = slice_of(buffer_slice(rows).data, context_size);
        event.steps = slice_of(event.context.data + context_size, rows->size - context_size);
        if (event.step_count > 0 && event.steps.size == 0) {
            event.step_count = 0;
            reader->state->stats.recent.late_values++;
        }
    }
    lifecycle_add_event(reader->state, &event, reader->hint);
}

static void add(struct batch_reader *reader, const struct event *event)
{
    if (reader->translation_count > 0)
        add_translated(reader, *event);
    else
        lifecycle_add_event(reader->state, event, reader->hint);
}

/* Adds each step as an event of its own, unless its id is known. Returns whether any was added. */
static bool add_by_step(struct batch_reader *reader, const struct event *event,
                        size_t feature_count)
{
    static const struct id none;
    struct event single = {.key = event->key, .context = event->context, .step_count = 1};
    bool has_added = false;
    const uint8_t *at = event->steps.data;
    for (size_t i = 0; i < event->step_count; i++) {
        single.steps = slice_between(at, row_skip_step(at, feature_count));
        at += single.steps.size;
        if (event->id_count > 1 && memcmp(&event->ids[i], &none, sizeof none) != 0 &&
            !stream_state_remember(reader->state, &event->ids[i]))
            continue;
        add(reader, &single);
        single.context.size = 0;
        has_added = true;
    }
    if (has_added && event->ends)
        add(reader, &(struct event){.key = event->key, .context = single.context, .ends = true});
    return has_added;
}

/* False for a duplicate, which has no effect at all. */
static bool add_event(struct batch_reader *reader, const struct event *event, size_t feature_count)
{
    if ((reader->is_retry && !marks_claim(&reader->marks, reader->index)) ||
        (event->id_count == 1 && !stream_state_remember(reader->state, event->ids)))
        return false;
    if (event->is_skipped)
        return true;
    if (event->step_count > 1 && (event->id_count > 1 || reader->translation_count > 0))
        return add_by_step(reader, event, feature_count);
    add(reader, event);
    return true;
}

static void archive(const struct batch_reader *reader, const struct event *event)
{
    const struct sessions *all = reader->state->all;
    const struct id *request = reader->origin.id;
    if (!all->sink.archive)
        return;
    all->sink.archive(all->sink.context,
                      &(struct raw_event){
                          .stream = reader->state->stream,
                          .received_us = reader->head->received_us,
                          .order = reader->head->order,
                          .index = reader->index,
                          .request_id = slice_of(request, request ? sizeof *request : 0),
                          .serial = reader->origin.serial,
                          .key = event->key,
                          .shared = reader->head->shared,
                          .own = event->raw,
                          .stored_wall_ms = all->wall_ms,
                      });
}

static void take_event(struct batch_reader *reader, const struct event *event, size_t feature_count)
{
    struct stream_state *state = reader->state;
    if (!event->is_rejected) {
        if (!add_event(reader, event, feature_count))
            state->stats.recent.duplicates += !event->is_skipped;
        else if (event->raw.size > 0)
            archive(reader, event);
    } else if (reader->origin.id && !reader->is_retry) {
        marks_add_rejected(&reader->marks, reader->index, event->has_rate);
    }
    memory_enforce(state->all);
}

static void add_events(struct batch_reader *reader, struct cursor *entry, size_t feature_count)
{
    reader->is_retry = reader->origin.id && !remember_origin(reader->state, reader->origin);
    reader->marks = (struct marks){.state = reader->state, .origin = reader->origin};
    for (struct lookahead ahead; lookahead_fill(&ahead, reader->state, entry);) {
        for (size_t i = 0; i < ahead.count; i++) {
            const struct event *event = &ahead.events[i];
            reader->hint = ahead.hints[i];
            if (event->elsewhere_count == 0)
                take_event(reader, event, feature_count);
            reader->index += MAX(event->elsewhere_count, 1);
        }
    }
    if (marks_finish(&reader->marks))
        memory_enforce(reader->state->all);
}

void batch_apply(struct sessions *all, struct cursor *entry)
{
    struct batch_head head;
    entry_take_batch_head(entry, &head);
    struct stream_state *state = entry->failed ? NULL : stream_state_find(all, head.stream);
    size_t index = state ? state->version_count : 0;
    while (index > 0 && state->versions[index - 1]->version != head.version)
        index--;
    if (index-- == 0) {
        cursor_fail(entry);
        return;
    }

    stream_state_touch(state);
    struct stream *const *versions = state->versions + index;
    size_t count = state->version_count - index - 1;
    struct batch_reader reader = {state, &head, head.origin, .translation_count = count};
    if (count > 0)
        reader.translations = alloc_zeroed(count, sizeof *reader.translations);
    for (size_t i = 0; i < count; i++) {
        translation_init(&reader.translations[i], versions[i], versions[i + 1]);
        reader.translations[i].is_for_batch = true;
        /* Versions are skipped only across a restart, which no request outlives. */
        if (reader.translations[i].lacks_value)
            cursor_fail(entry);
    }
    add_events(&reader, entry, versions[0]->step_count);
    while (windows_write_next_due(state))
        memory_enforce(all);
    if (state->is_removed)
        lifecycle_end_all(state, CLOSED_BY_FLUSH);

    for (size_t i = 0; i < count; i++)
        translation_release(&reader.translations[i]);
    free(reader.translations);
    buffer_free(&reader.rows[0]);
    buffer_free(&reader.rows[1]);
}
