#include "tools/import/grouper.h"

#include "schema/row.h"
#include "util/alloc.h"

/* In both sorters an item's rank is its event's number. Its serial is 0 for a whole event, and
 * counts from 1 for the steps of one that was taken apart because each has its own id. An item
 * with a negative rank is a *notice*: it sorts before its key's events, and says that the event of
 * the opposite rank ends a session. */
struct grouper {
    const struct stream *stream;
    bool is_replay;
    struct archiver *archiver;
    struct progress_meter *meter;
    struct sorter *by_id;
    struct sorter *by_key;
    struct buffer scratch;

    /* While draining. */
    struct session_builder *builder;
    struct buffer last_key;
    int64_t last_event;
    bool last_ends;
    int64_t last_received_us; /* the latest of the last key; 0 before its first event */
    int64_t end_received_us;  /* if the last event ends its session */
    uint64_t end_count;       /* of the last key, by its notices */
    uint64_t duplicates;
};

struct grouper *grouper_new(const struct import_job *job, const struct sort_settings *sorting,
                            struct archiver *archiver)
{
    struct grouper *grouper = alloc_zeroed(1, sizeof *grouper);
    grouper->stream = job->stream;
    grouper->is_replay = job->is_replay;
    grouper->archiver = archiver;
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
static bool add_by_key(struct grouper *grouper, struct event event, struct arrival arrival,
                       uint64_t serial, struct error *error)
{
    if (event.is_skipped)
        return true;
    struct sort_item item = {.key = event.key, .rank = arrival.number, .serial = serial};
    struct sort_item notice = {event.key, -arrival.number, serial, slice_of_text("")};
    if (event.ends && can_wait_at_end(grouper->stream) &&
        !sorter_add(grouper->by_key, &notice, error))
        return false;
    event.key.size = event.id_count = 0;
    item.payload =
        event_pack(&grouper->scratch, &event, grouper->is_replay ? arrival.received_us : 0);
    return sorter_add(grouper->by_key, &item, error);
}

static bool is_none(const struct id *id)
{
    static const struct id none;
    return !id || memcmp(id, &none, sizeof none) == 0;
}

static bool add_by_id(struct grouper *grouper, struct event event, const struct id *id,
                      struct arrival arrival, uint64_t serial, struct error *error)
{
    if (is_none(id))
        return add_by_key(grouper, event, arrival, serial, error);
    event.id_count = 0;
    struct sort_item item = {slice_of(id, sizeof *id), arrival.number, serial,
                             event_pack(&grouper->scratch, &event, arrival.received_us)};
    return sorter_add(grouper->by_id, &item, error);
}

static bool may_be_duplicate(const struct event *event)
{
    for (size_t i = 0; i < event->id_count; i++)
        if (is_none(&event->ids[i]))
            return false;
    return event->id_count > 0;
}

bool grouper_add(struct grouper *grouper, const struct event *event, struct arrival arrival,
                 struct error *error)
{
    if (event->raw.size > 0 &&
        !archiver_add(grouper->archiver, arrival, event->raw, may_be_duplicate(event), error))
        return false;
    struct event single = *event;
    single.raw.size = 0;
    if (event->id_count <= 1)
        return add_by_id(grouper, single, event->id_count ? event->ids : NULL, arrival, 0, error);
    /* Each step carries the context and the end, which count if any of the steps is new. */
    single.step_count = 1;
    const uint8_t *at = event->steps.data;
    for (size_t i = 0; i < event->step_count; i++) {
        const uint8_t *start = at;
        at = row_skip_step(start, grouper->stream->step_count);
        single.steps = slice_between(start, at);
        if (!add_by_id(grouper, single, &event->ids[i], arrival, i + 1, error))
            return false;
    }
    return true;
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
    struct arrival arrival = {.number = item->rank};
    struct event event = event_unpack(item->payload, &arrival.received_us);
    grouper->duplicates += is_repeat && !event.is_skipped;
    if (!progress_meter_count_item(grouper->meter, error))
        return false;
    return is_repeat ||
           ((!grouper->archiver || archiver_confirm(grouper->archiver, arrival, error)) &&
            add_by_key(grouper, event, arrival, item->serial, error));
}

static bool finish_group(struct grouper *grouper, enum close_reason reason, struct error *error)
{
    if (grouper->last_ends)
        reason = CLOSED_BY_END;
    grouper->last_ends = false;
    return session_builder_finish(grouper->builder, buffer_slice(&grouper->last_key), reason,
                                  error);
}

/* Whether an end takes effect at its place in `order_by` rather than in the input. That needs a
 * timestamp or `close.when`: other numbers may start again with each session, and then only the
 * order of the input tells the sessions apart. */
static bool ends_in_time(const struct stream *stream)
{
    return stream->order_by &&
           (stream->order_by->type == FEATURE_TIMESTAMP || stream->close.when.count > 0);
}

/* Whether the server took an event into the session that had just been told to end, and other steps
 * would come of it in a new one: samples go on in a step, values are held, and steps fill windows.
 * Only a replay knows the arrivals. Those of one imported file are all the same, and do not count.
 */
static bool is_within_grace(const struct grouper *grouper, int64_t received_us)
{
    const struct stream *stream = grouper->stream;
    int64_t after_us = received_us - grouper->end_received_us;
    return after_us > 0 && after_us < 1000 * (int64_t)stream_ending_ms(stream) &&
           (stream->audio.feature || stream->held_count > 0 || stream_has_window(stream));
}

/* Finishes the group if the key's next event starts another. */
static bool finish_group_before(struct grouper *grouper, int64_t received_us, struct error *error)
{
    if (grouper->last_ends)
        return is_within_grace(grouper, received_us) || finish_group(grouper, CLOSED_BY_END, error);
    int64_t pause_us = received_us - grouper->last_received_us;
    return pause_us <= 1000 * (int64_t)grouper->stream->close.idle_ms ||
           finish_group(grouper, CLOSED_BY_IDLE, error);
}

/* Only a key's single end waits. Between sessions that follow each other closely, waiting would
 * take the first steps of the next one, and its context. */
static bool add_event(struct grouper *grouper, const struct sort_item *item, struct error *error)
{
    int64_t received_us;
    struct event event = event_unpack(item->payload, &received_us);
    if (item->rank != grouper->last_event && !finish_group_before(grouper, received_us, error))
        return false;
    grouper->last_received_us = MAX(grouper->last_received_us, received_us);

    bool is_timed = event.step_count == 1 && item->serial == 0 && ends_in_time(grouper->stream);
    bool waits = event.ends && grouper->end_count == 1;
    if (event.ends && !waits && !is_timed && !grouper->last_ends) {
        grouper->last_ends = true;
        grouper->end_received_us = received_us;
    }
    event.ends &= !waits && is_timed;
    if (!session_builder_add(grouper->builder, &event, received_us, error))
        return false;
    if (waits)
        session_builder_end_after_wait(grouper->builder, is_timed);
    return true;
}

static bool add_to_session(void *context, const struct sort_item *item, struct error *error)
{
    struct grouper *grouper = context;
    if (!is_last_key(grouper, item->key)) {
        if (!finish_group(grouper, CLOSED_BY_EOF, error))
            return false;
        set_last_key(grouper, item->key);
        grouper->end_count = 0;
        grouper->last_received_us = 0;
    }
    if (item->rank < 0)
        grouper->end_count += item->rank != grouper->last_event;
    else if (!add_event(grouper, item, error))
        return false;
    grouper->last_event = item->rank;
    return progress_meter_count_item(grouper->meter, error);
}

bool grouper_finish(struct grouper *grouper, struct session_builder *builder, uint64_t *duplicates,
                    struct error *error)
{
    if (sorter_count(grouper->by_id) > 0)
        progress_meter_begin_stage(grouper->meter, "finding duplicates",
                                   sorter_count(grouper->by_id));
    if (!sorter_drain(grouper->by_id, keep_first, grouper, error))
        return false;
    *duplicates += grouper->duplicates;
    sorter_free(grouper->by_id);
    grouper->by_id = NULL;

    progress_meter_begin_stage(grouper->meter, "writing", sorter_count(grouper->by_key));
    grouper->last_key.size = 0;
    grouper->builder = builder;
    return sorter_drain(grouper->by_key, add_to_session, grouper, error) &&
           finish_group(grouper, CLOSED_BY_EOF, error);
}
