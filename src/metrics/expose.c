/* Every series, in the order of the exposition. */
#include "metrics/exposition.h"
#include "metrics/metrics.h"
#include "metrics/process.h"

/* Adds a line up to its value. `label` may be NULL. */
static void begin_series(struct buffer *to, const char *name, const struct stream_metrics *stream,
                         const char *label, const char *label_value)
{
    buffer_format(to, "%s{", name);
    exposition_add_label(to, "stream", stream->name);
    if (label) {
        buffer_add_byte(to, ',');
        exposition_add_label(to, label, label_value);
    }
    buffer_add_byte(to, '}');
}

/* The field at `offset` in each stream's metrics. */
static void expose_field(struct buffer *to, const struct stream_metrics *streams, const char *name,
                         size_t offset)
{
    for (const struct stream_metrics *stream = streams; stream; stream = stream->next) {
        begin_series(to, name, stream, NULL, NULL);
        exposition_add_count(to, *(const metric *)((const char *)stream + offset));
    }
}

/* The array at `offset` in each stream's metrics, which has a counter for each of `reasons`. */
static void expose_by_reason(struct buffer *to, const struct stream_metrics *streams,
                             const char *name, size_t offset, const char *const *reasons)
{
    for (const struct stream_metrics *stream = streams; stream; stream = stream->next) {
        const metric *counts = (const metric *)((const char *)stream + offset);
        for (size_t i = 0; reasons[i]; i++) {
            begin_series(to, name, stream, "reason", reasons[i]);
            exposition_add_count(to, counts[i]);
        }
    }
}

static void expose_defaults(struct buffer *to, const struct stream_metrics *streams,
                            bool are_totals)
{
    const char *name = are_totals ? "seqd_values_total" : "seqd_values_defaulted_total";
    exposition_add_head(to, name, "counter",
                        are_totals ? "Values of a feature that has a default, given or not."
                                   : "Absent values that took the feature's default.");
    for (const struct stream_metrics *stream = streams; stream; stream = stream->next)
        for (const struct default_metrics *series = stream->defaults; series;
             series = series->next) {
            begin_series(to, name, stream, "feature", series->feature);
            exposition_add_count(to, are_totals ? *series->values : series->defaulted);
        }
}

/* The time since the moment at `offset` in each stream's metrics. */
static void expose_age(struct buffer *to, const struct stream_metrics *streams, const char *name,
                       const char *help, size_t offset)
{
    exposition_add_head(to, name, "gauge", help);
    for (const struct stream_metrics *stream = streams; stream; stream = stream->next) {
        begin_series(to, name, stream, NULL, NULL);
        exposition_add_seconds(to,
                               metrics_age_us(*(const metric *)((const char *)stream + offset)));
    }
}

static void expose_gaps(struct buffer *to, struct stream_metrics *streams, bool are_distances)
{
    const char *name = are_distances ? "seqd_short_gap_distance" : "seqd_window_gap";
    exposition_add_head(to, name, "gauge",
                        are_distances
                            ? "The distance between steps if close.gap is too short for it, else 0."
                            : "The value of close.gap in a stream with window, else 0.");
    for (struct stream_metrics *stream = streams; stream; stream = stream->next) {
        struct gap_verdict verdict = gap_check_verdict(&stream->gap_check);
        begin_series(to, name, stream, NULL, NULL);
        buffer_format(to, " %g\n", are_distances ? verdict.distance : verdict.gap);
    }
}

static void expose_streams(struct buffer *to, struct stream_metrics *streams)
{
#define X(field, name, type, help)                                                                 \
    exposition_add_head(to, name, type, help);                                                     \
    expose_field(to, streams, name, offsetof(struct stream_metrics, field));
    STREAM_METRICS(X)
#undef X
#define X(field, name, type, help)                                                                 \
    exposition_add_head(to, name, type, help);                                                     \
    expose_field(to, streams, name, offsetof(struct stream_metrics, source.field));
    SOURCE_METRICS(X)
#undef X
#define REASON(constant, name) name,
#define X(field, REASONS, name, help)                                                              \
    exposition_add_head(to, name, "counter", help);                                                \
    expose_by_reason(to, streams, name, offsetof(struct stream_metrics, field),                    \
                     (const char *const[]){REASONS(REASON) NULL});
    REASON_METRICS(X)
#undef X
    expose_defaults(to, streams, false);
    expose_defaults(to, streams, true);
    expose_age(to, streams, "seqd_oldest_unpublished_age_seconds",
               "Time since the oldest unpublished sequence closed.",
               offsetof(struct stream_metrics, oldest_unpublished_us));
    expose_age(to, streams, "seqd_source_lag_seconds",
               "How long ago the topic held nothing that is not stored by now.",
               offsetof(struct stream_metrics, source.current_us));
    expose_gaps(to, streams, false);
    expose_gaps(to, streams, true);
}

/* The count is the buckets' total, so the two agree even while other threads observe. */
static void expose_histogram(struct buffer *to, const char *name, const char *help,
                             const struct histogram *histogram)
{
    exposition_add_head(to, name, "histogram", help);
    uint64_t count = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        if (i < COUNT_OF(bucket_bounds_us))
            buffer_format(to, "%s_bucket{le=\"%g\"}", name, (double)bucket_bounds_us[i] / 1e6);
        else
            buffer_format(to, "%s_bucket{le=\"+Inf\"}", name);
        count += histogram->buckets[i];
        exposition_add_count(to, count);
    }
    buffer_format(to, "%s_sum", name);
    exposition_add_seconds(to, histogram->sum_us);
    buffer_format(to, "%s_count", name);
    exposition_add_count(to, count);
}

static void expose_failures(struct buffer *to, const struct metrics *metrics)
{
    const char *name = "seqd_requests_failed_total";
    exposition_add_head(to, name, "counter", "HTTP requests of senders that failed as a whole.");
    for (size_t i = 0; i < COUNT_OF(failure_statuses); i++) {
        buffer_format(to, "%s{status=\"%d\"}", name, failure_statuses[i]);
        exposition_add_count(to, metrics->failures[i]);
    }
}

static void begin_partition(struct buffer *to, const char *name, const char *help,
                            const struct metrics *metrics, size_t index)
{
    if (index == 0)
        exposition_add_head(to, name, "gauge", help);
    buffer_format(to, "%s{", name);
    exposition_add_label(to, "topic", metrics->topic);
    buffer_format(to, ",partition=\"%zu\"}", index);
}

static void expose_partitions(struct buffer *to, const struct metrics *metrics)
{
    size_t count = metrics->partition_count;
    for (size_t i = 0; i < count; i++) {
        begin_partition(to, "seqd_kafka_partition_owned", "1 if this node follows it.", metrics, i);
        exposition_add_count(to, metrics->partitions[i].is_owned);
    }
    for (size_t i = 0; i < count; i++) {
        begin_partition(to, "seqd_kafka_lag_messages", "Messages that its owner has not applied.",
                        metrics, i);
        exposition_add_count(to, metrics->partitions[i].lag_messages);
    }
    for (size_t i = 0; i < count; i++) {
        begin_partition(to, "seqd_kafka_lag_seconds", "How far its owner is behind.", metrics, i);
        exposition_add_seconds(to, metrics_age_us(metrics->partitions[i].current_us));
    }
}

static void expose_server(struct buffer *to, const struct metrics *metrics)
{
#define X(field, name, type, help) exposition_add_single(to, name, type, help, metrics->field);
    SERVER_METRICS(X)
#undef X
    exposition_add_single(to, "seqd_memory_bytes", "gauge", "Memory that counts against the limit.",
                          metrics->state_memory_bytes + metrics->request_memory_bytes);
    expose_failures(to, metrics);
    expose_histogram(to, "seqd_ack_duration_seconds", "Time taken to acknowledge a request.",
                     &metrics->ack_duration);
    expose_histogram(to, "seqd_sync_duration_seconds", "Time taken to write and sync the log.",
                     &metrics->sync_duration);
    exposition_add_head(to, "seqd_build_info", "gauge", "Always 1; the label names the release.");
    buffer_add_text(to, "seqd_build_info{version=\"" SEQD_VERSION "\"} 1\n");
}

void metrics_expose(struct metrics *metrics, struct buffer *to)
{
    pthread_mutex_lock(&metrics->lock);
    expose_streams(to, metrics->streams);
    pthread_mutex_unlock(&metrics->lock);
    expose_server(to, metrics);
    expose_partitions(to, metrics);
    process_expose(metrics->started_wall_us, to);
}
