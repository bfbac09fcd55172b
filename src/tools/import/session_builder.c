#include "tools/import/replay.h"

#include "schema/row.h"
#include "session/order.h"
#include "util/alloc.h"

#define ENTRY_BYTES (64 * KIB)

/* The value that a context feature keeps so far. */
struct kept_value {
    uint64_t arrival; /* 0 if there is none */
    struct buffer payload;
};

struct replay {
    const struct stream *stream;
    struct watch *watch;
    struct sessions *sessions;
    struct buffer scratch;

    /* Of the stretch. */
    struct sorter *ordered;
    uint64_t arrivals;
    int64_t last_rank;
    struct slice key;

    /* Of the session. Its steps are held back until all of its context is known. */
    struct sorter *held;
    struct kept_value *context;
    struct buffer entry;
};

struct replay *replay_open(const struct replay_settings *settings, const struct sort_place *place,
                           struct error *error)
{
    struct replay *replay = alloc_zeroed(1, sizeof *replay);
    replay->stream = settings->stream;
    replay->watch = place->watch;
    replay->sessions = sessions_new(settings->sink);
    replay->ordered = sorter_new(place);
    replay->last_rank = INT64_MIN;
    replay->held = sorter_new(place);
    replay->context = alloc_zeroed(settings->stream->context_count + 1, sizeof *replay->context);

    entry_add_settings(&replay->entry, NULL, 0, settings->memory_bytes, settings->first_session);
    entry_add_stream(&replay->entry, settings->stream);
    entry_add_tick(&replay->scratch, 0, settings->wall_ms);
    if (sessions_apply(replay->sessions, buffer_slice(&replay->entry), error) &&
        sessions_apply(replay->sessions, buffer_slice(&replay->scratch), error)) {
        replay->entry.size = 0;
        return replay;
    }
    replay_close(replay);
    return NULL;
}

void replay_close(struct replay *replay)
{
    if (!replay)
        return;
    for (size_t i = 0; i < replay->stream->context_count; i++)
        buffer_free(&replay->context[i].payload);
    free(replay->context);
    buffer_free(&replay->entry);
    buffer_free(&replay->scratch);
    sorter_free(replay->held);
    sorter_free(replay->ordered);
    sessions_free(replay->sessions);
    free(replay);
}

/* Ordering */

/* An event without a step has no place in the order, and stays behind the step before it. */
static bool add_ordered(struct replay *replay, const struct event *event, struct error *error)
{
    if (event->step_count > 0 && replay->stream->order_by)
        replay->last_rank = order_key_of_step(replay->stream, event->steps.data);
    struct sort_item item = {.rank = replay->last_rank,
                             .serial = ++replay->arrivals,
                             .payload = replay_pack(&replay->scratch, event)};
    return sorter_add(replay->ordered, &item, error);
}

bool replay_add(struct replay *replay, const struct event *event, struct error *error)
{
    if (event->step_count <= 1 || !replay->stream->order_by)
        return add_ordered(replay, event, error);
    struct event single = {.context = event->context, .step_count = 1};
    const uint8_t *at = event->steps.data;
    for (size_t i = 0; i < event->step_count; i++, at += single.steps.size) {
        single.steps = slice_between(at, row_skip_step(at, replay->stream->step_count));
        if (!add_ordered(replay, &single, error))
            return false;
        single.context.size = 0;
    }
    return true;
}

/* Context */

/* `keep` goes by arrival, as it does in the server, and the events no longer come in that order. */
static void note_context(struct replay *replay, struct slice row, uint64_t arrival)
{
    const uint8_t *at = row.data;
    for (size_t i = 0; row.size > 0 && i < replay->stream->context_count; i++) {
        struct slice given = row_take_context_cell(&at, row.data + row.size);
        struct kept_value *kept = &replay->context[i];
        if (!given.data || (kept->arrival > 0 &&
                            (kept->arrival < arrival) == replay->stream->context[i].keep_first))
            continue;
        kept->arrival = arrival;
        kept->payload.size = 0;
        buffer_add_slice(&kept->payload, given);
    }
}

/* The row lies in the scratch buffer. */
static struct slice take_context(struct replay *replay)
{
    bool has_any = false;
    replay->scratch.size = 0;
    for (size_t i = 0; i < replay->stream->context_count; i++) {
        struct kept_value *kept = &replay->context[i];
        row_add_context_cell(&replay->scratch,
                             kept->arrival > 0 ? buffer_slice(&kept->payload) : slice_of(NULL, 0));
        has_any |= kept->arrival > 0;
        kept->arrival = 0;
    }
    return has_any ? buffer_slice(&replay->scratch) : slice_of_text("");
}

/* Entries */

static bool apply(struct replay *replay, struct error *error)
{
    bool ok = replay->entry.size == 0 ||
              sessions_apply(replay->sessions, buffer_slice(&replay->entry), error);
    replay->entry.size = 0;
    return ok;
}

static bool enter(struct replay *replay, struct event event, struct error *error)
{
    if (replay->entry.size == 0)
        entry_begin_batch(&replay->entry, replay->stream, (struct origin){0});
    event.key = replay->key;
    entry_add_event(&replay->entry, &event);
    return replay->entry.size < ENTRY_BYTES ||
           (apply(replay, error) && watch_advance(replay->watch, 0, error));
}

static bool enter_held(void *replay, const struct sort_item *item, struct error *error)
{
    return enter(replay, replay_unpack(item->payload), error);
}

static bool write_session(struct replay *replay, bool ends, struct error *error)
{
    if (!enter(replay, (struct event){.context = take_context(replay)}, error) ||
        !sorter_drain(replay->held, enter_held, replay, error) ||
        !enter(replay, (struct event){.ends = ends}, error) || !apply(replay, error))
        return false;
    /* After an end too, since a session with `grace` would wait for stragglers. */
    entry_add_eof(&replay->entry);
    return apply(replay, error);
}

static bool hold(void *context, const struct sort_item *item, struct error *error)
{
    struct replay *replay = context;
    struct event event = replay_unpack(item->payload);
    bool ends = event.ends;
    note_context(replay, event.context, item->serial);
    event.context.size = 0;
    event.ends = false;
    struct sort_item held = {.serial = sorter_count(replay->held),
                             .payload = replay_pack(&replay->scratch, &event)};
    return sorter_add(replay->held, &held, error) && (!ends || write_session(replay, true, error));
}

bool replay_finish(struct replay *replay, struct slice key, bool ends, struct error *error)
{
    if (replay->arrivals == 0)
        return true;
    replay->key = key;
    replay->arrivals = 0;
    replay->last_rank = INT64_MIN;
    return sorter_drain(replay->ordered, hold, replay, error) && write_session(replay, ends, error);
}
