#include "backend/local/forecast.h"

#include <xxhash.h>

#include "entry/entry.h"
#include "record/encoder.h"
#include "session/gaps.h"
#include "util/alloc.h"

/* A stream is plain if it has no close.gap and stays within these: its records are then not much
 * larger than its log. */
#define PLAIN_OVERHEAD_BYTES_MAX (2 * KIB)
#define PLAIN_PART_STEPS_MIN 1000
#define PLAIN_PART_BYTES_MIN MIB

/* How many of a batch's keys are remembered. One that was pushed out counts as a new session. */
#define SEEN_KEYS 256

struct stream_rules {
    char *name;
    uint64_t version;
    uint64_t overhead_bytes; /* of each record */
    uint64_t max_steps;
    uint64_t max_bytes;
    size_t feature_count;
    size_t samples_in_step;
    struct gap_rule gap;
};

struct forecast {
    size_t count;
    struct stream_rules streams[];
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
        alloc_bytes(sizeof *forecast + config->stream_count * sizeof(struct stream_rules));
    forecast->count = config->stream_count;
    for (size_t i = 0; i < forecast->count; i++) {
        const struct stream *stream = config->streams[i];
        forecast->streams[i] = (struct stream_rules){
            .name = alloc_text(stream->name),
            .version = stream->version,
            .overhead_bytes = encoder_overhead_bytes(stream),
            .max_steps = stream->close.max_steps,
            .max_bytes = stream->close.max_bytes,
            .feature_count = stream->step_count,
            .samples_in_step = stream->audio.feature ? stream->audio.feature->width : 1,
            .gap = gap_rule_of(stream),
        };
    }
    return forecast;
}

void forecast_free(struct forecast *forecast)
{
    for (size_t i = 0; forecast && i < forecast->count; i++)
        free(forecast->streams[i].name);
    free(forecast);
}

/* NULL for a batch that a reload has overtaken, whose steps may have another layout. */
static const struct stream_rules *find_rules(const struct forecast *forecast,
                                             const struct batch_head *head)
{
    for (const struct stream_rules *rules = forecast->streams;
         rules < forecast->streams + forecast->count; rules++)
        if (rules->version == head->version && slice_is(head->stream, rules->name))
            return rules;
    return NULL;
}

static bool is_plain(const struct stream_rules *rules)
{
    return !rules->gap.width.is_set && rules->overhead_bytes <= PLAIN_OVERHEAD_BYTES_MAX &&
           rules->max_steps >= PLAIN_PART_STEPS_MIN && rules->max_bytes >= PLAIN_PART_BYTES_MIN;
}

static size_t count_gaps(const struct stream_rules *rules, const struct event *event,
                         struct seen_key *seen)
{
    size_t count = 0;
    const uint8_t *at = event->steps.data;
    for (size_t i = 0; rules->gap.width.is_set && i < event->step_count; i++) {
        count += seen->last_step && gap_may_part(&rules->gap, seen->last_step, at);
        seen->last_step = at;
        at = row_skip_step(at, rules->feature_count);
    }
    return count;
}

/* The fraction of a part that the event fills, by whichever of the two limits is nearer. */
static double count_parts(const struct stream_rules *rules, const struct event *event)
{
    size_t samples = event->samples.size / (event->samples_are_floats ? 4 : 2);
    double steps = (double)event->step_count + (double)samples / (double)rules->samples_in_step;
    double bytes = (double)(event->steps.size + samples * sizeof(float)) +
                   steps * ENCODER_CELL_BYTES * (double)rules->feature_count;
    return MIN(steps, MAX(steps / (double)rules->max_steps, bytes / (double)rules->max_bytes));
}

static uint64_t sum_events(const struct stream_rules *rules, struct cursor *from,
                           const struct prospect *open)
{
    struct seen_key keys[SEEN_KEYS] = {0};
    double bytes = 0;
    uint64_t most_growth = 0;
    while (cursor_left(from) > 0) {
        struct event event;
        entry_take_event(from, &event);
        if (event.is_rejected)
            continue;
        struct seen_key *seen = &keys[XXH3_64bits(event.key.data, event.key.size) % SEEN_KEYS];
        uint64_t record_bytes = rules->overhead_bytes + event.key.size;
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
        size_t gap_count = count_gaps(rules, &event, seen);
        seen->gap_count += gap_count;
        double cuts = (double)gap_count + count_parts(rules, &event);
        bytes += cuts * (double)(record_bytes + seen->context_bytes);
        if (event.ends)
            *seen = (struct seen_key){0};
    }
    return (uint64_t)bytes + (rules->gap.width.is_set ? open->most_gaps * most_growth : 0);
}

uint64_t forecast_repeated_bytes(const struct forecast *forecast, struct slice entry,
                                 const struct prospect *open, bool is_tight)
{
    struct cursor from = cursor_of(entry);
    if (entry.size == 0 || cursor_varint(&from) != ENTRY_BATCH)
        return 0;
    struct batch_head head;
    entry_take_batch_head(&from, &head);
    const struct stream_rules *rules = find_rules(forecast, &head);
    return rules && (is_tight || !is_plain(rules)) ? sum_events(rules, &from, open) : 0;
}
