#include "metrics/metrics.h"

#include <pthread.h>

#include "metrics/exposition.h"
#include "metrics/process.h"
#include "util/alloc.h"
#include "util/clock.h"

struct default_series {
    struct default_series *next;
    char *feature;
    struct default_metrics counts;
};

struct stream_series {
    struct stream_series *next;
    char *name;
    struct stream_metrics values;
    struct default_series *defaults;
};

struct registry {
    pthread_mutex_t lock; /* guards the lists, not the values in them */
    struct stream_series *streams;
};

static const int failure_statuses[] = {FAILURE_STATUSES};

/* The upper bounds of every bucket but the last, which has none. */
static const uint64_t bucket_bounds_us[HISTOGRAM_BUCKETS - 1] = {
    100,   250,    500,    1000,   2500,    5000,    10000,   25000,
    50000, 100000, 250000, 500000, 1000000, 2500000, 10000000};

struct metrics *metrics_new(void)
{
    struct metrics *metrics = alloc_zeroed(1, sizeof *metrics);
    metrics->registry = alloc_zeroed(1, sizeof *metrics->registry);
    pthread_mutex_init(&metrics->registry->lock, NULL);
    metrics->started_wall_us = clock_wall_us();
    return metrics;
}

static void free_stream(struct stream_series *stream)
{
    for (struct default_series *series = stream->defaults, *next; series; series = next) {
        next = series->next;
        free(series->feature);
        free(series);
    }
    recent_release(&stream->values.latest_files);
    recent_release(&stream->values.latest_rejections);
    free(stream->name);
    free(stream);
}

void metrics_free(struct metrics *metrics)
{
    if (!metrics)
        return;
    for (struct stream_series *stream = metrics->registry->streams, *next; stream; stream = next) {
        next = stream->next;
        free_stream(stream);
    }
    recent_release(&metrics->latest_failures);
    pthread_mutex_destroy(&metrics->registry->lock);
    free(metrics->registry);
    free(metrics);
}

static struct stream_series *find_or_add_stream(struct registry *registry, const char *name)
{
    struct stream_series **place = &registry->streams;
    while (*place && strcmp((*place)->name, name) != 0)
        place = &(*place)->next;
    if (!*place) {
        *place = alloc_zeroed(1, sizeof **place);
        (*place)->name = alloc_text(name);
    }
    return *place;
}

static struct default_series *find_or_add_default(struct stream_series *stream, const char *feature)
{
    struct default_series **place = &stream->defaults;
    while (*place && strcmp((*place)->feature, feature) != 0)
        place = &(*place)->next;
    if (!*place) {
        *place = alloc_zeroed(1, sizeof **place);
        (*place)->feature = alloc_text(feature);
    }
    return *place;
}

struct stream_metrics *metrics_of_stream(struct metrics *metrics, const char *stream)
{
    pthread_mutex_lock(&metrics->registry->lock);
    struct stream_series *series = find_or_add_stream(metrics->registry, stream);
    pthread_mutex_unlock(&metrics->registry->lock);
    return &series->values;
}

struct default_metrics *metrics_of_default(struct metrics *metrics, const struct stream *stream,
                                           const struct feature *feature)
{
    if (!feature->has_default)
        return NULL;
    bool is_step = feature >= stream->steps && feature < stream->steps + stream->step_count;
    pthread_mutex_lock(&metrics->registry->lock);
    struct stream_series *owner = find_or_add_stream(metrics->registry, stream->name);
    struct default_metrics *counts = &find_or_add_default(owner, feature->name)->counts;
    if (!counts->values)
        counts->values = is_step ? &owner->values.steps_accepted : &owner->values.records_written;
    pthread_mutex_unlock(&metrics->registry->lock);
    return counts;
}

void metrics_add_stream(struct metrics *metrics, const struct stream *stream)
{
    metrics_of_stream(metrics, stream->name)->rotate_age_s =
        (stream->output.rotate.max_age_ms + 999) / 1000;
    for (size_t i = 0; i < stream->context_count; i++)
        metrics_of_default(metrics, stream, &stream->context[i]);
    for (size_t i = 0; i < stream->step_count; i++)
        metrics_of_default(metrics, stream, &stream->steps[i]);
}

void metrics_count_failure(struct metrics *metrics, int status, const char *message)
{
    for (size_t i = 0; i < COUNT_OF(failure_statuses); i++)
        if (failure_statuses[i] == status)
            metrics->failures[i]++;
    recent_add_failure(&metrics->latest_failures, clock_wall_us(), status, message);
}

void metrics_sample(struct metrics *metrics)
{
    pthread_mutex_lock(&metrics->registry->lock);
    for (struct stream_series *stream = metrics->registry->streams; stream; stream = stream->next)
        pace_sample(&stream->values.pace, stream->values.accepted, clock_steady_us());
    pthread_mutex_unlock(&metrics->registry->lock);
}

void histogram_observe(struct histogram *histogram, uint64_t duration_us)
{
    size_t bucket = 0;
    while (bucket < COUNT_OF(bucket_bounds_us) && duration_us > bucket_bounds_us[bucket])
        bucket++;
    atomic_fetch_add_explicit(&histogram->buckets[bucket], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&histogram->sum_us, duration_us, memory_order_relaxed);
}

/* Adds a line up to its value. `label` may be NULL. */
static void begin_series(struct buffer *to, const char *name, const struct stream_series *stream,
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
static void expose_field(struct buffer *to, const struct stream_series *streams, const char *name,
                         size_t offset)
{
    for (const struct stream_series *stream = streams; stream; stream = stream->next) {
        begin_series(to, name, stream, NULL, NULL);
        exposition_add_count(to, *(const metric *)((const char *)&stream->values + offset));
    }
}

static void expose_rejected(struct buffer *to, const struct stream_series *streams)
{
    const char *name = "seqd_events_rejected_total";
    exposition_add_head(to, name, "counter", "Events rejected.");
    for (const struct stream_series *stream = streams; stream; stream = stream->next)
        for (enum reject_reason reason = 0; reason < REJECT_REASON_COUNT; reason++) {
            begin_series(to, name, stream, "reason", reject_reason_name(reason));
            exposition_add_count(to, stream->values.rejected[reason]);
        }
}

static void expose_closed(struct buffer *to, const struct stream_series *streams)
{
    const char *name = "seqd_sequences_closed_total";
    exposition_add_head(to, name, "counter", "Sequences closed.");
    for (const struct stream_series *stream = streams; stream; stream = stream->next)
        for (enum close_reason reason = 0; reason < CLOSE_REASON_COUNT; reason++) {
            begin_series(to, name, stream, "reason", close_reason_name(reason));
            exposition_add_count(to, stream->values.closed[reason]);
        }
}

static void expose_defaults(struct buffer *to, const struct stream_series *streams, bool are_totals)
{
    const char *name = are_totals ? "seqd_values_total" : "seqd_values_defaulted_total";
    exposition_add_head(to, name, "counter",
                        are_totals ? "Values of a feature that has a default, given or not."
                                   : "Absent values that took the feature's default.");
    for (const struct stream_series *stream = streams; stream; stream = stream->next)
        for (const struct default_series *series = stream->defaults; series;
             series = series->next) {
            begin_series(to, name, stream, "feature", series->feature);
            exposition_add_count(to,
                                 are_totals ? *series->counts.values : series->counts.defaulted);
        }
}

static void expose_ages(struct buffer *to, const struct stream_series *streams)
{
    const char *name = "seqd_oldest_unpublished_age_seconds";
    exposition_add_head(to, name, "gauge", "Time since the oldest unpublished sequence closed.");
    uint64_t now_us = clock_steady_us();
    for (const struct stream_series *stream = streams; stream; stream = stream->next) {
        uint64_t since_us = stream->values.oldest_unpublished_us;
        begin_series(to, name, stream, NULL, NULL);
        exposition_add_seconds(to, since_us != 0 && since_us < now_us ? now_us - since_us : 0);
    }
}

static void expose_streams(struct buffer *to, const struct stream_series *streams)
{
#define X(field, name, type, help)                                                                 \
    exposition_add_head(to, name, type, help);                                                     \
    expose_field(to, streams, name, offsetof(struct stream_metrics, field));
    STREAM_METRICS(X)
#undef X
    expose_rejected(to, streams);
    expose_closed(to, streams);
    expose_defaults(to, streams, false);
    expose_defaults(to, streams, true);
    expose_ages(to, streams);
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
    pthread_mutex_lock(&metrics->registry->lock);
    expose_streams(to, metrics->registry->streams);
    pthread_mutex_unlock(&metrics->registry->lock);
    expose_server(to, metrics);
    process_expose(metrics->started_wall_us, to);
}
