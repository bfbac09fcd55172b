#include "session/batch.h"

#include "schema/row.h"
#include "session/lookahead.h"
#include "session/memory.h"
#include "session/translate.h"
#include "util/alloc.h"

struct batch_reader {
    struct stream_state *stream_state;
    struct origin origin;
    bool is_retry;
    uint64_t index; /* of the event in its request */
    uint64_t hash;  /* of its key */

    /* From the batch's schema version to the roster's, one version at a time. There are some only
     * if a reload overtook the request, or another node is ahead. */
    struct translation *translations;
    size_t translation_count;
    struct buffer rows[2];
};

static bool remember(struct stream_state *stream_state, const struct id *id)
{
    if (!ids_add(&stream_state->ids, id, stream_state->all->now_ms))
        return false;
    stream_state->all->id_bytes += ID_MEMORY_BYTES;
    return true;
}

/* A retry repeats its request's events, with one exception: an event that was rejected the first
 * time, and that a new config accepts. So a rejection leaves a mark, and so does making it good. */
enum mark {
    MARK_REJECTED,
    MARK_MADE_GOOD,
};

static struct id mark_of(const struct batch_reader *reading, enum mark mark)
{
    uint64_t which[] = {2 * reading->index + mark, reading->origin.serial};
    return id_of(slice_of(reading->origin.id, sizeof(struct id)),
                 slice_of(which, reading->origin.serial ? sizeof which : sizeof which[0]));
}

static bool remember_origin(struct stream_state *stream_state, struct origin origin)
{
    if (origin.serial == 0)
        return remember(stream_state, origin.id);
    struct producers *producers = &stream_state->producers;
    stream_state->all->id_bytes -= producers->bytes;
    bool is_new = producers_add_serial(
        producers, producers_touch(producers, origin.id, stream_state->all->now_ms), origin.serial);
    stream_state->all->id_bytes += producers->bytes;
    return is_new;
}

static bool is_new_in_request(struct batch_reader *reading)
{
    if (!reading->is_retry)
        return true;
    struct id rejected = mark_of(reading, MARK_REJECTED);
    struct id made_good = mark_of(reading, MARK_MADE_GOOD);
    return ids_contain(&reading->stream_state->ids, &rejected) &&
           remember(reading->stream_state, &made_good);
}

/* Of an event of at most one step. */
static void add_translated(struct batch_reader *reading, struct event event)
{
    for (size_t i = 0; i < reading->translation_count; i++) {
        struct buffer *rows = &reading->rows[i % 2];
        rows->size = 0;
        translate_context(&reading->translations[i], event.context, rows);
        size_t context_size = rows->size;
        if (event.step_count > 0)
            translate_step(&reading->translations[i], event.steps.data, rows);
        event.context = slice_of(buffer_slice(rows).data, context_size);
        event.steps = slice_of(event.context.data + context_size, rows->size - context_size);
    }
    stream_state_add_event(reading->stream_state, &event, reading->hash);
}

static void add(struct batch_reader *reading, const struct event *event)
{
    if (reading->translation_count > 0)
        add_translated(reading, *event);
    else
        stream_state_add_event(reading->stream_state, event, reading->hash);
}

/* Each step goes on as an event of its own, unless its id is known. Returns whether any did. */
static bool add_by_step(struct batch_reader *reading, const struct event *event,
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
            !remember(reading->stream_state, &event->ids[i]))
            continue;
        add(reading, &single);
        single.context.size = 0;
        has_added = true;
    }
    if (has_added && event->ends)
        add(reading, &(struct event){.key = event->key, .context = single.context, .ends = true});
    return has_added;
}

/* False for a duplicate, which has no effect at all. */
static bool add_event(struct batch_reader *reading, const struct event *event, size_t feature_count)
{
    if (!is_new_in_request(reading) ||
        (event->id_count == 1 && !remember(reading->stream_state, event->ids)))
        return false;
    if (event->step_count > 1 && (event->id_count > 1 || reading->translation_count > 0))
        return add_by_step(reading, event, feature_count);
    add(reading, event);
    return true;
}

static void take_event(struct batch_reader *reading, const struct event *event,
                       size_t feature_count)
{
    struct stream_state *stream_state = reading->stream_state;
    if (!event->is_rejected) {
        stream_state->stats.recent.duplicates += !add_event(reading, event, feature_count);
    } else if (reading->origin.id && !reading->is_retry) {
        struct id rejected = mark_of(reading, MARK_REJECTED);
        remember(stream_state, &rejected);
    }
    memory_enforce(stream_state->all);
}

static void add_events(struct batch_reader *reading, struct cursor *entry, size_t feature_count)
{
    reading->is_retry =
        reading->origin.id && !remember_origin(reading->stream_state, reading->origin);
    for (struct lookahead ahead; lookahead_fill(&ahead, reading->stream_state, entry);) {
        for (size_t i = 0; i < ahead.count; i++) {
            const struct event *event = &ahead.events[i];
            reading->hash = ahead.hashes[i];
            if (event->elsewhere_count == 0)
                take_event(reading, event, feature_count);
            reading->index += MAX(event->elsewhere_count, 1);
        }
    }
}

void batch_apply(struct sessions *all, struct cursor *entry)
{
    struct batch_head head;
    entry_take_batch_head(entry, &head);
    struct stream_state *stream_state = entry->failed ? NULL : stream_state_find(all, head.stream);
    size_t index = stream_state ? stream_state->version_count : 0;
    while (index > 0 && stream_state->versions[index - 1]->version != head.version)
        index--;
    if (index-- == 0) {
        cursor_fail(entry);
        return;
    }

    struct stream *const *versions = stream_state->versions + index;
    size_t count = stream_state->version_count - index - 1;
    struct batch_reader reading = {stream_state, head.origin, .translation_count = count};
    if (count > 0)
        reading.translations = alloc_zeroed(count, sizeof *reading.translations);
    for (size_t i = 0; i < count; i++) {
        translation_init(&reading.translations[i], versions[i], versions[i + 1]);
        /* Versions are skipped only across a restart, which no request outlives. */
        if (reading.translations[i].leaves_gap)
            cursor_fail(entry);
    }
    add_events(&reading, entry, versions[0]->step_count);
    if (stream_state->is_removed)
        stream_state_end_all(stream_state, CLOSED_BY_FLUSH);

    for (size_t i = 0; i < count; i++)
        translation_release(&reading.translations[i]);
    free(reading.translations);
    buffer_free(&reading.rows[0]);
    buffer_free(&reading.rows[1]);
}
