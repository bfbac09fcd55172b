#include "tools/import/gather.h"

#include "schema/row.h"
#include "util/alloc.h"

#define ITEMS_PER_REPORT 1024

/* In both sorters an item's rank is its event's number. Its serial is 0 for a whole event, and
 * counts from 1 for the steps of one that was taken apart because each has its own id. */
struct gather {
    const struct stream *stream;
    struct watch *watch;
    struct sorter *by_id;
    struct sorter *by_key;
    int64_t event_count;
    struct buffer scratch;

    /* While draining. */
    struct replay *replay;
    struct buffer last_key;
    int64_t last_event;
    bool last_ends;
    uint64_t visited;
    uint64_t duplicates;
};

struct gather *gather_new(const struct stream *stream, const struct sort_place *place)
{
    struct gather *gather = alloc_zeroed(1, sizeof *gather);
    gather->stream = stream;
    gather->watch = place->watch;
    gather->by_id = sorter_new(place);
    gather->by_key = sorter_new(place);
    return gather;
}

void gather_free(struct gather *gather)
{
    sorter_free(gather->by_id);
    sorter_free(gather->by_key);
    buffer_free(&gather->scratch);
    buffer_free(&gather->last_key);
    free(gather);
}

/* The sorter's key is not repeated in the payload. */
static bool add_by_key(struct gather *gather, struct event event, int64_t number, uint64_t serial,
                       struct error *error)
{
    struct sort_item item = {.key = event.key, .rank = number, .serial = serial};
    event.key.size = event.id_count = 0;
    item.payload = replay_pack(&gather->scratch, &event);
    return sorter_add(gather->by_key, &item, error);
}

static bool add_by_id(struct gather *gather, struct event event, const struct id *id,
                      uint64_t serial, struct error *error)
{
    static const struct id none;
    if (!id || memcmp(id, &none, sizeof none) == 0)
        return add_by_key(gather, event, gather->event_count, serial, error);
    event.id_count = 0;
    struct sort_item item = {slice_of(id, sizeof *id), gather->event_count, serial,
                             replay_pack(&gather->scratch, &event)};
    return sorter_add(gather->by_id, &item, error);
}

bool gather_add(struct gather *gather, const struct event *event, struct error *error)
{
    gather->event_count++;
    if (event->id_count <= 1)
        return add_by_id(gather, *event, event->id_count ? event->ids : NULL, 0, error);
    /* Each step carries the context and the end, which count if any of the steps is new. */
    struct event single = *event;
    single.step_count = 1;
    const uint8_t *at = event->steps.data;
    for (size_t i = 0; i < event->step_count; i++, at += single.steps.size) {
        single.steps = slice_between(at, row_skip_step(at, gather->stream->step_count));
        if (!add_by_id(gather, single, &event->ids[i], i + 1, error))
            return false;
    }
    return true;
}

static bool report_progress(struct gather *gather, struct error *error)
{
    return ++gather->visited % ITEMS_PER_REPORT != 0 ||
           watch_advance(gather->watch, ITEMS_PER_REPORT, error);
}

static bool is_last_key(const struct gather *gather, struct slice key)
{
    return slice_equal(key, buffer_slice(&gather->last_key));
}

static void set_last_key(struct gather *gather, struct slice key)
{
    gather->last_key.size = 0;
    buffer_add_slice(&gather->last_key, key);
}

static bool keep_first(void *context, const struct sort_item *item, struct error *error)
{
    struct gather *gather = context;
    bool is_repeat = is_last_key(gather, item->key);
    set_last_key(gather, item->key);
    gather->duplicates += is_repeat;
    return report_progress(gather, error) &&
           (is_repeat ||
            add_by_key(gather, replay_unpack(item->payload), item->rank, item->serial, error));
}

static bool finish_stretch(struct gather *gather, struct error *error)
{
    return replay_finish(gather->replay, buffer_slice(&gather->last_key), gather->last_ends, error);
}

/* Other numbers may start again with each session, and then only the input tells them apart. */
static bool ends_in_time(const struct stream *stream)
{
    return stream->order_by &&
           (stream->order_by->type == FEATURE_TIMESTAMP || stream->close.when_count > 0);
}

static bool pass_on(void *context, const struct sort_item *item, struct error *error)
{
    struct gather *gather = context;
    if (!is_last_key(gather, item->key) ||
        (gather->last_ends && item->rank != gather->last_event)) {
        if (!finish_stretch(gather, error))
            return false;
        set_last_key(gather, item->key);
    }
    struct event event = replay_unpack(item->payload);
    bool is_timed = event.step_count == 1 && item->serial == 0 && ends_in_time(gather->stream);
    gather->last_event = item->rank;
    gather->last_ends = event.ends && !is_timed;
    event.ends &= is_timed;
    return replay_add(gather->replay, &event, error) && report_progress(gather, error);
}

bool gather_finish(struct gather *gather, struct replay *replay, uint64_t *duplicates,
                   struct error *error)
{
    if (sorter_count(gather->by_id) > 0)
        watch_begin_stage(gather->watch, "finding duplicates", sorter_count(gather->by_id));
    if (!sorter_drain(gather->by_id, keep_first, gather, error))
        return false;
    *duplicates = gather->duplicates;
    sorter_free(gather->by_id);
    gather->by_id = NULL;

    watch_begin_stage(gather->watch, "writing", sorter_count(gather->by_key));
    gather->last_key.size = 0;
    gather->replay = replay;
    return sorter_drain(gather->by_key, pass_on, gather, error) && finish_stretch(gather, error);
}
