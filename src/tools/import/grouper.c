#include "tools/import/grouper.h"

#include "schema/row.h"
#include "util/alloc.h"

#define ITEMS_PER_REPORT 1024

/* In both sorters an item's rank is its event's number. Its serial is 0 for a whole event, and
 * counts from 1 for the steps of one that was taken apart because each has its own id. An item
 * with a negative rank is a *notice*: it sorts before its key's events, and says that the event of
 * the opposite rank ends a session. */
struct grouper {
    const struct stream *stream;
    struct progress_meter *meter;
    struct sorter *by_id;
    struct sorter *by_key;
    int64_t event_count;
    struct buffer scratch;

    /* While draining. */
    struct session_builder *builder;
    struct buffer last_key;
    int64_t last_event;
    bool last_ends;
    uint64_t end_count; /* of the last key, by its notices */
    uint64_t visited;
    uint64_t duplicates;
};

struct grouper *grouper_new(const struct stream *stream, const struct sort_settings *sorting)
{
    struct grouper *grouper = alloc_zeroed(1, sizeof *grouper);
    grouper->stream = stream;
    grouper->meter = sorting->meter;
    grouper->by_id = sorter_new(sorting);
    grouper->by_key = sorter_new(sorting);
    return grouper;
}

void grouper_free(struct grouper *grouper)
{
    sorter_free(grouper->by_id);
    sorter_free(grouper->by_key);
    buffer_free(&grouper->scratch);
    buffer_free(&grouper->last_key);
    free(grouper);
}

/* Whether an end can wait for the steps that it has overtaken, as it does in the server. Only a
 * timestamp says how long after the end a step may have come. */
static bool can_wait_at_end(const struct stream *stream)
{
    return stream_has_window(stream) && stream->order_by &&
           stream->order_by->type == FEATURE_TIMESTAMP && stream_ending_ms(stream) > 0;
}

/* The sorter's key is not repeated in the payload. */
static bool add_by_key(struct grouper *grouper, struct event event, int64_t number, uint64_t serial,
                       struct error *error)
{
    struct sort_item item = {.key = event.key, .rank = number, .serial = serial};
    struct sort_item notice = {event.key, -number, serial, slice_of_text("")};
    if (event.ends && can_wait_at_end(grouper->stream) &&
        !sorter_add(grouper->by_key, &notice, error))
        return false;
    event.key.size = event.id_count = 0;
    item.payload = event_pack(&grouper->scratch, &event);
    return sorter_add(grouper->by_key, &item, error);
}

static bool add_by_id(struct grouper *grouper, struct event event, const struct id *id,
                      uint64_t serial, struct error *error)
{
    static const struct id none;
    if (!id || memcmp(id, &none, sizeof none) == 0)
        return add_by_key(grouper, event, grouper->event_count, serial, error);
    event.id_count = 0;
    struct sort_item item = {slice_of(id, sizeof *id), grouper->event_count, serial,
                             event_pack(&grouper->scratch, &event)};
    return sorter_add(grouper->by_id, &item, error);
}

bool grouper_add(struct grouper *grouper, const struct event *event, struct error *error)
{
    grouper->event_count++;
    if (event->id_count <= 1)
        return add_by_id(grouper, *event, event->id_count ? event->ids : NULL, 0, error);
    /* Each step carries the context and the end, which count if any of the steps is new. */
    struct event single = *event;
    single.step_count = 1;
    const uint8_t *at = event->steps.data;
    for (size_t i = 0; i < event->step_count; i++, at += single.steps.size) {
        single.steps = slice_between(at, row_skip_step(at, grouper->stream->step_count));
        if (!add_by_id(grouper, single, &event->ids[i], i + 1, error))
            return false;
    }
    return true;
}

static bool report_progress(struct grouper *grouper, struct error *error)
{
    return ++grouper->visited % ITEMS_PER_REPORT != 0 ||
           progress_meter_advance(grouper->meter, ITEMS_PER_REPORT, error);
}

static bool is_last_key(const struct grouper *grouper, struct slice key)
{
    return slice_equal(key, buffer_slice(&grouper->last_key));
}

static void set_last_key(struct grouper *grouper, struct slice key)
{
    grouper->last_key.size = 0;
    buffer_add_slice(&grouper->last_key, key);
}

static bool keep_first(void *context, const struct sort_item *item, struct error *error)
{
    struct grouper *grouper = context;
    bool is_repeat = is_last_key(grouper, item->key);
    set_last_key(grouper, item->key);
    grouper->duplicates += is_repeat;
    return report_progress(grouper, error) &&
           (is_repeat ||
            add_by_key(grouper, event_unpack(item->payload), item->rank, item->serial, error));
}

static bool finish_group(struct grouper *grouper, struct error *error)
{
    return session_builder_finish(grouper->builder, buffer_slice(&grouper->last_key),
                                  grouper->last_ends, error);
}

/* Whether an end takes effect at its place in `order_by` rather than in the input. That needs a
 * timestamp or `close.when`: other numbers may start again with each session, and then only the
 * order of the input tells the sessions apart. */
static bool ends_in_time(const struct stream *stream)
{
    return stream->order_by &&
           (stream->order_by->type == FEATURE_TIMESTAMP || stream->close.when.count > 0);
}

/* Only a key's single end waits. Between sessions that follow each other closely, waiting would
 * take the first steps of the next one, and its context. */
static bool add_event(struct grouper *grouper, const struct sort_item *item, struct error *error)
{
    struct event event = event_unpack(item->payload);
    bool is_timed = event.step_count == 1 && item->serial == 0 && ends_in_time(grouper->stream);
    bool waits = event.ends && grouper->end_count == 1;
    grouper->last_ends = event.ends && !waits && !is_timed;
    event.ends &= !waits && is_timed;
    if (!session_builder_add(grouper->builder, &event, error))
        return false;
    if (waits)
        session_builder_end_after_wait(grouper->builder, is_timed);
    return true;
}

static bool add_to_session(void *context, const struct sort_item *item, struct error *error)
{
    struct grouper *grouper = context;
    bool is_new_key = !is_last_key(grouper, item->key);
    bool is_new_event = item->rank != grouper->last_event;
    if ((is_new_key || (grouper->last_ends && is_new_event)) && !finish_group(grouper, error))
        return false;
    if (is_new_key) {
        set_last_key(grouper, item->key);
        grouper->end_count = 0;
    }
    grouper->last_event = item->rank;
    grouper->last_ends = false;
    if (item->rank < 0)
        grouper->end_count += is_new_event;
    return (item->rank < 0 || add_event(grouper, item, error)) && report_progress(grouper, error);
}

bool grouper_finish(struct grouper *grouper, struct session_builder *builder, uint64_t *duplicates,
                    struct error *error)
{
    if (sorter_count(grouper->by_id) > 0)
        progress_meter_begin_stage(grouper->meter, "finding duplicates",
                                   sorter_count(grouper->by_id));
    if (!sorter_drain(grouper->by_id, keep_first, grouper, error))
        return false;
    *duplicates = grouper->duplicates;
    sorter_free(grouper->by_id);
    grouper->by_id = NULL;

    progress_meter_begin_stage(grouper->meter, "writing", sorter_count(grouper->by_key));
    grouper->last_key.size = 0;
    grouper->builder = builder;
    return sorter_drain(grouper->by_key, add_to_session, grouper, error) &&
           finish_group(grouper, error);
}
