#include "tools/import/session_builder.h"

#include "schema/row.h"
#include "session/order.h"
#include "tools/import/arrival_days.h"
#include "util/alloc.h"
#include "util/clock.h"

#define ENTRY_BYTES (64 * KIB)

/* The value that a context feature keeps so far. */
struct kept_value {
    uint64_t arrival; /* 0 if there is none */
    struct buffer payload;
};

struct session_builder {
    struct session_builder_settings settings;
    const struct stream *stream;
    struct progress_meter *meter;
    struct sessions *sessions;
    struct buffer scratch;

    /* Of the current group. */
    struct sorter *ordered;
    uint64_t arrivals;
    int64_t last_rank;
    int64_t highest_rank;
    int64_t end_rank; /* if it `has_waiting_end` */
    bool has_waiting_end;
    struct slice key;
    bool is_idle; /* a pause follows it */

    /* Of the session. Its steps are held back until all of its context is known. */
    struct sorter *held;
    struct kept_value *context;
    struct buffer entry;
    struct arrival_days days;
};

static void take_sequence(void *context, const struct sequence *closed)
{
    struct session_builder *builder = context;
    const struct session_builder_settings *settings = &builder->settings;
    struct sequence sequence = *closed;
    if (settings->dates_by_arrival)
        sequence.closed_wall_ms = arrival_days_take(&builder->days, closed) * DAY_MS;
    if (settings->dates_by_event && closed->step_count > 0) {
        int64_t time_us = order_key_of_step(closed->stream, closed->steps[closed->step_count - 1]);
        sequence.closed_wall_ms = time_us / 1000 - (time_us % 1000 < 0);
    }
    if (builder->is_idle && closed->closed_by == CLOSED_BY_EOF)
        sequence.closed_by = CLOSED_BY_IDLE;
    settings->sink.take(settings->sink.context, &sequence);
}

static void retire_stream(void *context, const struct stream *stream)
{
    const struct sink *sink = &((struct session_builder *)context)->settings.sink;
    sink->retire(sink->context, stream);
}

struct session_builder *session_builder_open(const struct session_builder_settings *settings,
                                             const struct sort_settings *sorting,
                                             struct error *error)
{
    struct session_builder *builder = alloc_zeroed(1, sizeof *builder);
    builder->settings = *settings;
    builder->stream = builder->days.stream = settings->stream;
    builder->meter = sorting->meter;
    builder->sessions =
        sessions_new((struct sink){take_sequence, retire_stream, .context = builder});
    sessions_expect_sorted_input(builder->sessions);
    builder->ordered = sorter_new(sorting);
    builder->last_rank = builder->highest_rank = INT64_MIN;
    builder->held = sorter_new(sorting);
    builder->context = alloc_zeroed(settings->stream->context_count + 1, sizeof *builder->context);

    entry_add_settings(&builder->entry, NULL, 0, settings->memory_bytes, settings->first_session);
    entry_add_stream(&builder->entry, settings->stream);
    entry_add_tick(&builder->scratch, 0, settings->wall_ms);
    if (sessions_apply(builder->sessions, buffer_slice(&builder->entry), error) &&
        sessions_apply(builder->sessions, buffer_slice(&builder->scratch), error)) {
        builder->entry.size = 0;
        return builder;
    }
    session_builder_close(builder);
    return NULL;
}

void session_builder_close(struct session_builder *builder)
{
    if (!builder)
        return;
    for (size_t i = 0; i < builder->stream->context_count; i++)
        buffer_free(&builder->context[i].payload);
    free(builder->context);
    arrival_days_release(&builder->days);
    buffer_free(&builder->entry);
    buffer_free(&builder->scratch);
    sorter_free(builder->held);
    sorter_free(builder->ordered);
    sessions_free(builder->sessions);
    free(builder);
}

struct session_stats session_builder_stats(struct session_builder *builder)
{
    struct session_stats stats = {0};
    sessions_stats(builder->sessions, 0, &stats);
    return stats;
}

/* Ordering */

/* An event without a step has no place in the order, and stays behind the step before it. */
static bool add_ordered(struct session_builder *builder, const struct event *event,
                        int64_t received_us, struct error *error)
{
    if (event->step_count > 0 && builder->stream->order_by)
        builder->last_rank = order_key_of_step(builder->stream, event->steps.data);
    builder->highest_rank = MAX(builder->highest_rank, builder->last_rank);
    struct sort_item item = {.rank = builder->last_rank,
                             .serial = ++builder->arrivals,
                             .payload = event_pack(&builder->scratch, event, received_us)};
    return sorter_add(builder->ordered, &item, error);
}

bool session_builder_add(struct session_builder *builder, const struct event *event,
                         int64_t received_us, struct error *error)
{
    if (event->step_count <= 1 || !builder->stream->order_by)
        return add_ordered(builder, event, received_us, error);
    struct event single = {.context = event->context, .step_count = 1};
    const uint8_t *at = event->steps.data;
    for (size_t i = 0; i < event->step_count; i++, at += single.steps.size) {
        single.steps = slice_between(at, row_skip_step(at, builder->stream->step_count));
        if (!add_ordered(builder, &single, received_us, error))
            return false;
        single.context.size = 0;
    }
    return true;
}

void session_builder_end_after_wait(struct session_builder *builder, bool is_at_last_step)
{
    int64_t rank = is_at_last_step ? builder->last_rank : builder->highest_rank;
    int64_t wait_us = 1000 * (int64_t)stream_ending_ms(builder->stream);
    builder->end_rank = MIN(rank, INT64_MAX - wait_us) + wait_us;
    builder->has_waiting_end = true;
}

/* It comes last, so that it follows every step at its place. */
static bool add_waiting_end(struct session_builder *builder, struct error *error)
{
    builder->has_waiting_end = false;
    builder->last_rank = builder->end_rank;
    return add_ordered(builder, &(struct event){.ends = true}, 0, error);
}

/* Context */

/* Applies `keep: first` or `keep: last`. As in the server they refer to the order of arrival, which
 * is no longer the order in which the events come here. */
static void note_context(struct session_builder *builder, struct slice row, uint64_t arrival)
{
    const uint8_t *at = row.data;
    for (size_t i = 0; row.size > 0 && i < builder->stream->context_count; i++) {
        struct slice given = row_take_context_cell(&at, row.data + row.size);
        struct kept_value *kept = &builder->context[i];
        if (!given.data || (kept->arrival > 0 &&
                            (kept->arrival < arrival) == builder->stream->context[i].keep_first))
            continue;
        kept->arrival = arrival;
        kept->payload.size = 0;
        buffer_add_slice(&kept->payload, given);
    }
}

/* Returns the session's context row, which lies in the scratch buffer, and forgets it. */
static struct slice take_context(struct session_builder *builder)
{
    bool has_any = false;
    builder->scratch.size = 0;
    for (size_t i = 0; i < builder->stream->context_count; i++) {
        struct kept_value *kept = &builder->context[i];
        row_add_context_cell(&builder->scratch,
                             kept->arrival > 0 ? buffer_slice(&kept->payload) : slice_of(NULL, 0));
        has_any |= kept->arrival > 0;
        kept->arrival = 0;
    }
    return has_any ? buffer_slice(&builder->scratch) : slice_of_text("");
}

/* Entries */

static bool apply(struct session_builder *builder, struct error *error)
{
    bool ok = builder->entry.size == 0 ||
              sessions_apply(builder->sessions, buffer_slice(&builder->entry), error);
    builder->entry.size = 0;
    return ok;
}

static bool add_to_entry(struct session_builder *builder, struct event event, struct error *error)
{
    if (builder->entry.size == 0)
        entry_begin_batch(&builder->entry, builder->stream, (struct origin){0});
    event.key = builder->key;
    entry_add_event(&builder->entry, &event);
    return builder->entry.size < ENTRY_BYTES ||
           (apply(builder, error) && progress_meter_advance(builder->meter, 0, error));
}

static bool add_held_to_entry(void *context, const struct sort_item *item, struct error *error)
{
    struct session_builder *builder = context;
    int64_t received_us;
    struct event event = event_unpack(item->payload, &received_us);
    if (builder->settings.dates_by_arrival)
        arrival_days_add(&builder->days, &event, received_us);
    return add_to_entry(builder, event, error);
}

static bool write_session(struct session_builder *builder, bool ends, struct error *error)
{
    arrival_days_clear(&builder->days);
    if (!add_to_entry(builder, (struct event){.context = take_context(builder)}, error) ||
        !sorter_drain(builder->held, add_held_to_entry, builder, error) ||
        !add_to_entry(builder, (struct event){.ends = ends}, error) || !apply(builder, error))
        return false;
    /* This is needed after an end too, since a session with `grace` would wait for late events. */
    entry_add_eof(&builder->entry);
    return apply(builder, error);
}

static bool hold_event(void *context, const struct sort_item *item, struct error *error)
{
    struct session_builder *builder = context;
    int64_t received_us;
    struct event event = event_unpack(item->payload, &received_us);
    bool ends = event.ends;
    note_context(builder, event.context, item->serial);
    event.context.size = 0;
    event.ends = false;
    struct sort_item held = {.serial = sorter_count(builder->held),
                             .payload = event_pack(&builder->scratch, &event, received_us)};
    return sorter_add(builder->held, &held, error) &&
           (!ends || write_session(builder, true, error));
}

bool session_builder_finish(struct session_builder *builder, struct slice key,
                            enum close_reason reason, struct error *error)
{
    if (builder->arrivals == 0)
        return true;
    if (builder->has_waiting_end && !add_waiting_end(builder, error))
        return false;
    builder->key = key;
    builder->is_idle = reason == CLOSED_BY_IDLE;
    builder->arrivals = 0;
    builder->last_rank = builder->highest_rank = INT64_MIN;
    return sorter_drain(builder->ordered, hold_event, builder, error) &&
           write_session(builder, reason == CLOSED_BY_END, error);
}
