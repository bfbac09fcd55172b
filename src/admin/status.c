#include "admin/status.h"

#include <inttypes.h>

#include "util/clock.h"
#include "util/text.h"

/* The rate that is shown is the mean of this many seconds. */
#define RATE_SECONDS 5

/* Starts an item or a member, with a comma unless it is the first. */
static void separate(struct buffer *to)
{
    if (!strchr("[{", to->data[to->size - 1]))
        buffer_add_text(to, ", ");
}

static struct buffer *member(struct buffer *to, const char *name)
{
    separate(to);
    buffer_format(to, "\"%s\": ", name);
    return to;
}

static void add_count(struct buffer *to, const char *name, uint64_t count)
{
    buffer_format(member(to, name), "%" PRIu64, count);
}

static void add_text(struct buffer *to, const char *name, const char *text)
{
    if (text)
        text_add_json(member(to, name), slice_of_text(text));
    else
        buffer_add_text(member(to, name), "null");
}

static void add_feature(struct buffer *to, const struct feature *feature, const char *place,
                        const struct default_metrics *defaults)
{
    separate(to);
    buffer_add_byte(to, '{');
    add_text(to, "name", feature->name);
    add_text(to, "place", place);
    add_text(to, "type", feature_type_name(feature->type));
    buffer_add_byte(member(to, "shape"), '[');
    for (size_t i = 0; i < feature->rank; i++)
        buffer_format(to, "%s%" PRId64, i > 0 ? ", " : "", feature->shape[i]);
    buffer_add_text(to, "], \"from\": [");
    for (size_t i = 0; i < feature->from_count; i++) {
        separate(to);
        text_add_json(to, slice_of_text(feature->from[i]));
    }
    buffer_add_byte(to, ']');
    if (feature->is_held)
        buffer_add_text(member(to, "hold"), "true");
    if (defaults) {
        add_count(to, "defaulted", defaults->defaulted);
        add_count(to, "values", *defaults->values);
    }
    buffer_add_byte(to, '}');
}

static void add_schema(struct buffer *to, const struct stream *stream, struct metrics *metrics)
{
    add_count(to, "version", stream->version);
    add_text(to, "order_by", stream->order_by ? stream->order_by->name : NULL);
    add_text(to, "dedupe_by", stream->dedupe_by);
    buffer_add_byte(member(to, "features"), '[');
    add_feature(to, &stream->key, "key", NULL);
    for (const struct feature *each = stream->context;
         each < stream->context + stream->context_count; each++)
        add_feature(to, each, "context", metrics_of_default(metrics, stream, each));
    for (const struct feature *each = stream->steps; each < stream->steps + stream->step_count;
         each++)
        add_feature(to, each, "step", metrics_of_default(metrics, stream, each));
    buffer_add_byte(to, ']');
}

static void add_rates(struct buffer *to, const struct pace *pace)
{
    buffer_format(member(to, "events_per_second"), "%.1f", pace_between(pace, RATE_SECONDS, 0));
    buffer_add_byte(member(to, "last_minute"), '[');
    for (size_t age = PACE_SAMPLES - 1; age > 0; age--)
        buffer_format(to, "%.0f%s", pace_between(pace, age, age - 1), age > 1 ? ", " : "]");
}

static void add_window(struct buffer *to, const struct window_rules *window,
                       struct stream_metrics *counts)
{
    buffer_add_byte(member(to, "window"), '{');
    add_count(to, "steps", window->steps);
    add_count(to, "stride", window->stride);
    add_count(to, "runs_open", counts->runs_open);
    add_count(to, "run_breaks", counts->breaks);
    add_count(to, "steps_unwindowed", counts->unwindowed_steps);
    struct gap_verdict verdict = gap_check_verdict(&counts->gap_check);
    struct error warning;
    if (verdict.distance > 0)
        gap_verdict_describe(verdict, &warning);
    add_text(to, "warning", verdict.distance > 0 ? warning.message : NULL);
    buffer_add_byte(to, '}');
}

static void add_source(struct buffer *to, const char *topic, struct source_metrics *counts)
{
    struct source_status status = source_metrics_status(counts);
    buffer_add_byte(member(to, "source"), '{');
    add_text(to, "topic", topic);
    add_text(to, "state", source_state_name(status.state));
    add_text(to, "cause", status.cause[0] ? status.cause : NULL);
    add_count(to, "tombstones", counts->tombstones);
    add_count(to, "lag_messages", counts->lag_messages);
    buffer_format(member(to, "lag_seconds"), "%.1f}",
                  (double)metrics_age_us(counts->current_us) / 1e6);
}

static void add_live(struct buffer *to, uint64_t steps, struct stream_metrics *counts)
{
    buffer_add_byte(member(to, "live"), '{');
    add_count(to, "steps", steps);
    add_count(to, "reads", counts->live_reads);
    add_count(to, "snapshots", counts->snapshots);
    buffer_add_byte(to, '}');
}

static void add_stream(struct buffer *to, const struct stream *stream, struct metrics *metrics)
{
    struct stream_metrics *counts = metrics_of_stream(metrics, stream->name);
    separate(to);
    buffer_add_byte(to, '{');
    add_text(to, "name", stream->name);
    add_rates(to, &counts->pace);
    add_count(to, "accepted", counts->accepted);
    add_count(to, "skipped", counts->skipped);
    add_count(to, "duplicates", counts->duplicates);
    add_count(to, "unknown_fields", counts->unknown_fields);
    add_count(to, "sessions_open", counts->sessions_open);
    add_count(to, "sequences_incomplete", counts->incomplete);
    add_count(to, "steps_late", counts->late_steps);
    add_count(to, "held_values_late", counts->late_values);
    add_count(to, "steps_pending", counts->steps_pending);
    add_count(to, "steps_published", counts->steps_published);
    add_count(to, "files_published", counts->files_published);
    buffer_add_byte(member(to, "rejected"), '{');
    for (enum reject_reason reason = 0; reason < REJECT_REASON_COUNT; reason++)
        add_count(to, reject_reason_name(reason), counts->rejected[reason]);
    buffer_add_text(to, "}, \"warned\": {");
    for (enum warning_reason reason = 0; reason < WARNING_REASON_COUNT; reason++)
        add_count(to, warning_reason_name(reason), counts->warned[reason]);
    buffer_add_text(to, "}, \"closed\": {");
    for (enum close_reason reason = 0; reason < CLOSE_REASON_COUNT; reason++)
        add_count(to, close_reason_name(reason), counts->closed[reason]);
    buffer_add_byte(to, '}');
    if (stream_has_window(stream))
        add_window(to, &stream->window, counts);
    if (stream->access.source.topic)
        add_source(to, stream->access.source.topic, &counts->source);
    if (stream->live_steps > 0)
        add_live(to, stream->live_steps, counts);
    add_schema(to, stream, metrics);
    recent_print(&counts->latest_files, member(to, "latest_files"));
    recent_print(&counts->rejections.latest, member(to, "latest_rejections"));
    recent_print(&counts->warnings.latest, member(to, "latest_warnings"));
    buffer_add_byte(to, '}');
}

static void add_resources(struct buffer *to, const struct config *config, struct metrics *metrics)
{
    buffer_add_byte(member(to, "memory"), '{');
    add_count(to, "bytes", metrics->state_memory_bytes + metrics->request_memory_bytes);
    add_count(to, "limit_bytes", config->limits.memory_bytes);
    add_count(to, "session_bytes", metrics->session_memory_bytes);
    add_count(to, "session_limit_bytes", metrics->session_memory_limit_bytes);
    buffer_add_text(to, "}, \"disk\": {");
    add_count(to, "free_bytes", metrics->disk_free_bytes);
    add_count(to, "size_bytes", metrics->disk_size_bytes);
    add_count(to, "reserved_bytes", metrics->disk_reserved_bytes);
    add_count(to, "log_bytes", metrics->log_bytes);
    buffer_add_text(to, "}, \"connections\": {");
    add_count(to, "open", metrics->connections_open);
    add_count(to, "limit", config->limits.connections);
    buffer_add_byte(to, '}');
}

static void add_kafka(struct buffer *to, const struct config *config, const struct metrics *metrics)
{
    buffer_add_byte(member(to, "kafka"), '{');
    add_text(to, "topic", config->kafka.topic);
    buffer_add_byte(member(to, "partitions"), '[');
    for (size_t i = 0; i < metrics->partition_count; i++) {
        const struct partition_metrics *partition = &metrics->partitions[i];
        separate(to);
        buffer_add_byte(to, '{');
        add_text(to, "state",
                 partition->is_owned      ? "owned"
                 : partition->is_assigned ? "waiting"
                                          : "elsewhere");
        add_count(to, "lag_messages", partition->lag_messages);
        buffer_format(member(to, "lag_seconds"), "%.1f}",
                      (double)metrics_age_us(partition->current_us) / 1e6);
    }
    buffer_add_text(to, "]}");
}

static void add_mqtt(struct buffer *to, struct metrics *metrics)
{
    buffer_add_byte(member(to, "mqtt"), '{');
    add_count(to, "clients", metrics->mqtt_clients);
    add_count(to, "unmatched", metrics->mqtt_unmatched);
    add_count(to, "disconnects", metrics->mqtt_disconnects);
    recent_print(&metrics->latest_unmatched, member(to, "latest_unmatched"));
    recent_print(&metrics->latest_disconnects, member(to, "latest_disconnects"));
    buffer_add_byte(to, '}');
}

void status_describe(const struct config *config, struct metrics *metrics, const char *refusal,
                     struct buffer *to)
{
    buffer_add_byte(to, '{');
    add_text(to, "version", SEQD_VERSION);
    add_text(to, "node", config->node);
    add_text(to, "time", clock_format(clock_wall_us() / 1000).text);
    add_text(to, "started", clock_format(metrics->started_wall_us / 1000).text);
    buffer_add_text(member(to, "ready"), refusal ? "false" : "true");
    add_text(to, "refusal", refusal);
    add_resources(to, config, metrics);
    if (config->kafka.brokers)
        add_kafka(to, config, metrics);
    if (config->mqtt.is_on)
        add_mqtt(to, metrics);
    recent_print(&metrics->latest_failures, member(to, "latest_failures"));
    buffer_add_byte(member(to, "streams"), '[');
    for (size_t i = 0; i < config->stream_count; i++)
        add_stream(to, config->streams[i], metrics);
    buffer_add_text(to, "]}\n");
}
