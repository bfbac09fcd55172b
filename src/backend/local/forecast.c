#include "backend/local/forecast.h"

#include <xxhash.h>

#include "entry/entry.h"
#include "entry/line.h"
#include "record/encoder.h"
#include "session/order.h"
#include "util/alloc.h"

/* A stream is plain if it has no close.gap, window or held feature and stays within these: its
 * records are then not much larger than its log. */
#define PLAIN_OVERHEAD_BYTES_MAX (2 * KIB)
#define PLAIN_PART_STEPS_MIN 1000
#define PLAIN_PART_BYTES_MIN MIB
/* Shorter parts will do if each repeats no more than this for each of its steps. */
#define PLAIN_REPEATED_BYTES_MAX 16

/* More than any disk, and little enough to add up. */
#define FORECAST_BYTES_MAX 0x1p50

/* How many of a batch's keys are remembered. One that was pushed out counts as a new session. */
#define SEEN_KEYS 256

struct forecast {
    const struct config *config;
    uint64_t overhead_bytes[]; /* of a record, for each of its streams */
};

/* What a batch has brought for one key so far. */
struct seen_key {
    struct slice key;
    const uint8_t *last_step;
    uint64_t context_bytes;
    uint64_t gap_count;
};

struct forecast *forecast_new(const struct config *config)
{
    struct forecast *forecast =
        alloc_bytes(sizeof *forecast + config->stream_count * sizeof *forecast->overhead_bytes);
    forecast->config = config_hold(config);
    for (size_t i = 0; i < config->stream_count; i++)
        forecast->overhead_bytes[i] = encoder_overhead_bytes(config->streams[i]);
    return forecast;
}

void forecast_free(struct forecast *forecast)
{
    if (forecast)
        config_free(forecast->config);
    free(forecast);
}

static bool is_plain(const struct stream *stream, uint64_t overhead_bytes, uint64_t context_bytes)
{
    uint64_t repeated_bytes = overhead_bytes + STREAM_KEY_MAX + context_bytes;
    return !stream->close.gap.is_set && !stream_has_window(stream) && stream->held_count == 0 &&
           overhead_bytes <= PLAIN_OVERHEAD_BYTES_MAX &&
           stream->close.max_steps >=
               MIN(PLAIN_PART_STEPS_MIN, repeated_bytes / PLAIN_REPEATED_BYTES_MAX) &&
           stream->close.max_bytes >= PLAIN_PART_BYTES_MIN;
}

static size_t count_gaps(const struct stream *stream, const struct gap_rule *gap,
                         const struct event *event, struct seen_key *seen)
{
    size_t count = 0;
    const uint8_t *at = event->steps.data;
    for (size_t i = 0; stream->close.gap.is_set && i < event->step_count; i++) {
        count += seen->last_step && gap_may_part(gap, seen->last_step, at);
        seen->last_step = at;
        at = row_skip_step(at, stream->step_count);
    }
    return count;
}

/* What an event brings, with its samples as a fraction of a step. */
struct load {
    double steps;
    double bytes; /* in a record */
};

static struct load load_of(const struct stream *stream, const struct event *event)
{
    size_t samples = event->samples.size / (event->samples_are_floats ? 4 : 2);
    size_t samples_in_step = stream->audio.feature ? stream->audio.feature->width : 1;
    double steps = (double)event->step_count + (double)samples / (double)samples_in_step;
    return (struct load){steps, (double)(event->steps.size + samples * sizeof(float)) +
                                    steps * ENCODER_CELL_BYTES * (double)stream->step_count};
}

/* The fraction of a window, or of a part by whichever of the two limits is nearer. */
static double count_parts(const struct stream *stream, struct load load)
{
    if (stream_has_window(stream))
        return load.steps / (double)stream->window.stride;
    return MIN(load.steps, MAX(load.steps / (double)stream->close.max_steps,
                               load.bytes / (double)stream->close.max_bytes));
}

/* Any event may turn out to be late. With an id for each step, each is an event of its own. */
static size_t count_late_records(const struct stream *stream, const struct event *event)
{
    bool may_be_late = stream->order_by && (stream_has_window(stream) || stream->held_count > 0);
    return may_be_late ? MAX(event->id_count, 1) : 0;
}

/* Raises `*growth_bytes`, by which held values may make a step grow, to what the event brings. */
static void note_held_values(const struct stream *stream, const struct event *event,
                             uint64_t *growth_bytes)
{
    const uint8_t *at = event->steps.data;
    for (size_t step = 0; step < event->step_count; step++) {
        uint64_t bytes = 0;
        for (const struct feature *each = stream->steps; each < stream->steps + stream->step_count;
             each++) {
            size_t size = row_take_cell(&at).size;
            bytes += each->is_held ? MAX(size, each->default_payload.size) : 0;
        }
        *growth_bytes = MAX(*growth_bytes, bytes);
    }
}

static uint64_t sum_events(const struct stream *stream, uint64_t overhead_bytes,
                           struct cursor *from, const struct prospect *open)
{
    struct seen_key keys[SEEN_KEYS] = {0};
    struct gap_rule gap = gap_rule_of(stream);
    double bytes = 0;
    uint64_t most_growth = 0;
    double copies = stream_has_window(stream) ? (double)window_copies(&stream->window) : 1;
    double step_count = 0;
    uint64_t held_bytes = stream->held_count > 0 ? open->largest_growth_bytes : 0;
    while (cursor_left(from) > 0) {
        struct event event;
        entry_take_event(from, &event);
        if (event.is_rejected || event.is_skipped || event.elsewhere_count > 0)
            continue;
        struct seen_key *seen = &keys[XXH3_64bits(event.key.data, event.key.size) % SEEN_KEYS];
        uint64_t record_bytes = overhead_bytes + event.key.size;
        if (!seen->key.data || !slice_equal(seen->key, event.key)) {
            *seen = (struct seen_key){event.key, NULL, open->largest_context_bytes, 0};
            bytes += (double)record_bytes;
        }
        /* If the context grows, it also grows in the records that earlier gaps have cut off. */
        if (event.context.size > seen->context_bytes) {
            bytes += (double)seen->gap_count * (double)(event.context.size - seen->context_bytes);
            seen->context_bytes = event.context.size;
            most_growth = MAX(most_growth, seen->context_bytes - open->largest_context_bytes);
        }
        size_t gap_count = count_gaps(stream, &gap, &event, seen);
        seen->gap_count += gap_count;
        struct load load = load_of(stream, &event);
        double cuts =
            (double)(gap_count + count_late_records(stream, &event)) + count_parts(stream, load);
        bytes += cuts * (double)(record_bytes + seen->context_bytes) + (copies - 1) * load.bytes;
        step_count += load.steps;
        if (stream->held_count > 0)
            note_held_values(stream, &event, &held_bytes);
        if (event.ends)
            *seen = (struct seen_key){0};
    }
    bytes += copies * step_count * (double)held_bytes;
    return (uint64_t)MIN(bytes, FORECAST_BYTES_MAX) +
           (stream->close.gap.is_set ? open->most_gaps * most_growth : 0);
}

/* Each line of the archive repeats what its batch holds once. */
static uint64_t sum_lines(const struct batch_head *head, struct cursor from)
{
    uint64_t bytes = 0;
    while (head->is_archived && cursor_left(&from) > 0) {
        struct event event;
        entry_take_event(&from, &event);
        bytes += event.raw.size > 0 ? LINE_FRAME_BYTES + head->shared.size : 0;
    }
    return bytes;
}

static uint64_t sum_batch(const struct forecast *forecast, struct slice batch,
                          uint64_t context_bytes, const struct prospect *open, bool is_tight)
{
    struct batch_head head;
    struct cursor from = entry_open_batch(batch, &head);
    uint64_t line_bytes = is_tight || head.shared.size > 0 ? sum_lines(&head, from) : 0;
    size_t index;
    if (!config_find_index(forecast->config, head.stream, &index))
        return line_bytes;
    const struct stream *stream = forecast->config->streams[index];
    uint64_t overhead_bytes = forecast->overhead_bytes[index];
    /* The steps of a batch that a reload has overtaken may have another layout. */
    if (stream->version != head.version ||
        (!is_tight && is_plain(stream, overhead_bytes, context_bytes)))
        return line_bytes;
    return line_bytes + sum_events(stream, overhead_bytes, &from, open);
}

uint64_t forecast_repeated_bytes(const struct forecast *forecast,
                                 const struct submission *submission, const struct prospect *open,
                                 bool is_tight)
{
    uint64_t context_bytes = open->largest_context_bytes + submission->largest_context_bytes;
    uint64_t bytes = 0;
    for (struct slice batch = {0}; entry_next_batch(buffer_slice(&submission->entry), &batch);)
        bytes += sum_batch(forecast, batch, context_bytes, open, is_tight);
    return bytes;
}
