#include "metrics/metrics.h"

#include "util/alloc.h"
#include "util/clock.h"
#include "util/log.h"

struct metrics *metrics_new(void)
{
    struct metrics *metrics = alloc_zeroed(1, sizeof *metrics);
    pthread_mutex_init(&metrics->lock, NULL);
    metrics->started_wall_us = clock_wall_us();
    metrics->streams_end = &metrics->streams;
    metrics->by_name.item_size = sizeof(struct stream_metrics *);
    return metrics;
}

static void free_stream(struct stream_metrics *stream)
{
    for (struct default_metrics *counts = stream->defaults, *next; counts; counts = next) {
        next = counts->next;
        free(counts->feature);
        free(counts);
    }
    recent_release(&stream->latest_files);
    recent_release(&stream->rejections.latest);
    recent_release(&stream->warnings.latest);
    free(stream->name);
    free(stream);
}

void metrics_free(struct metrics *metrics)
{
    if (!metrics)
        return;
    for (struct stream_metrics *stream = metrics->streams, *next; stream; stream = next) {
        next = stream->next;
        free_stream(stream);
    }
    intern_table_release(&metrics->by_name);
    pthread_mutex_destroy(&metrics->lock);
    recent_release(&metrics->latest_failures);
    recent_release(&metrics->latest_unmatched);
    recent_release(&metrics->latest_disconnects);
    free(metrics->partitions);
    free(metrics);
}

struct stream_metrics *metrics_of_stream(struct metrics *metrics, const char *stream)
{
    pthread_mutex_lock(&metrics->lock);
    struct stream_metrics **place = intern_table_add(&metrics->by_name, slice_of_text(stream));
    struct stream_metrics *found = *place;
    if (!found) {
        found = *place = *metrics->streams_end = alloc_zeroed(1, sizeof *found);
        found->name = alloc_text(stream);
        metrics->streams_end = &found->next;
    }
    pthread_mutex_unlock(&metrics->lock);
    return found;
}

struct default_metrics *metrics_of_default(struct metrics *metrics, const struct stream *stream,
                                           const struct feature *feature)
{
    if (!feature->has_default)
        return NULL;
    bool is_step = feature >= stream->steps && feature < stream->steps + stream->step_count;
    struct stream_metrics *owner = metrics_of_stream(metrics, stream->name);
    pthread_mutex_lock(&metrics->lock);
    struct default_metrics **place = &owner->defaults;
    while (*place && strcmp((*place)->feature, feature->name) != 0)
        place = &(*place)->next;
    if (!*place) {
        *place = alloc_zeroed(1, sizeof **place);
        (*place)->feature = alloc_text(feature->name);
        (*place)->values = is_step ? &owner->steps_accepted : &owner->records_written;
    }
    pthread_mutex_unlock(&metrics->lock);
    return *place;
}

void metrics_add_stream(struct metrics *metrics, const struct stream *stream)
{
    struct stream_metrics *own = metrics_of_stream(metrics, stream->name);
    own->rotate_age_s = (stream->output.rotate.max_age_ms + 999) / 1000;
    gap_check_configure(&own->gap_check, stream);
    for (size_t i = 0; i < stream->context_count; i++)
        metrics_of_default(metrics, stream, &stream->context[i]);
    for (size_t i = 0; i < stream->step_count; i++)
        metrics_of_default(metrics, stream, &stream->steps[i]);
}

void metrics_add_topic(struct metrics *metrics, const char *topic, size_t partition_count)
{
    metrics->topic = topic;
    metrics->partitions = alloc_zeroed(partition_count, sizeof *metrics->partitions);
    metrics->partition_count = partition_count;
}

uint64_t metrics_age_us(uint64_t since_us)
{
    uint64_t now_us = clock_steady_us();
    return since_us > 0 && since_us < now_us ? now_us - since_us : 0;
}

static void sum_stream_gauges(struct stream_metrics *stream, struct metrics *const *parts,
                              size_t count)
{
    struct {
        uint64_t sessions, runs, ids, steps, oldest_us;
    } sum = {0};
    for (size_t i = 0; i < count; i++) {
        const struct stream_metrics *part = metrics_of_stream(parts[i], stream->name);
        sum.sessions += part->sessions_open;
        sum.runs += part->runs_open;
        sum.ids += part->ids;
        sum.steps += part->steps_pending;
        uint64_t oldest_us = part->oldest_unpublished_us;
        if (oldest_us > 0 && (sum.oldest_us == 0 || oldest_us < sum.oldest_us))
            sum.oldest_us = oldest_us;
    }
    stream->sessions_open = sum.sessions;
    stream->runs_open = sum.runs;
    stream->ids = sum.ids;
    stream->steps_pending = sum.steps;
    stream->oldest_unpublished_us = sum.oldest_us;
}

void metrics_sum_gauges(struct metrics *metrics, struct metrics *const *parts, size_t count)
{
    struct {
        uint64_t log, checkpoint, reserved, sessions, state;
    } sum = {0};
    for (size_t i = 0; i < count; i++) {
        sum.log += parts[i]->log_bytes;
        sum.checkpoint += parts[i]->checkpoint_bytes;
        sum.reserved += parts[i]->disk_reserved_bytes;
        sum.sessions += parts[i]->session_memory_bytes;
        sum.state += parts[i]->state_memory_bytes;
    }
    metrics->log_bytes = sum.log;
    metrics->checkpoint_bytes = sum.checkpoint;
    metrics->disk_reserved_bytes = sum.reserved;
    metrics->session_memory_bytes = sum.sessions;
    metrics->state_memory_bytes = sum.state;
    pthread_mutex_lock(&metrics->lock);
    for (struct stream_metrics *stream = metrics->streams; stream; stream = stream->next)
        sum_stream_gauges(stream, parts, count);
    pthread_mutex_unlock(&metrics->lock);
}

void metrics_forget_samples(struct metrics *metrics, struct slice stream)
{
    recent_clear(&metrics->latest_failures);
    recent_clear(&metrics->latest_unmatched);
    recent_clear(&metrics->latest_disconnects);
    pthread_mutex_lock(&metrics->lock);
    struct stream_metrics **found = intern_table_find(&metrics->by_name, stream);
    if (found) {
        recent_clear(&(*found)->rejections.latest);
        recent_clear(&(*found)->warnings.latest);
    }
    pthread_mutex_unlock(&metrics->lock);
}

void metrics_count_failure(struct metrics *metrics, int status, const char *message)
{
    for (size_t i = 0; i < COUNT_OF(failure_statuses); i++)
        if (failure_statuses[i] == status)
            metrics->failures[i]++;
    recent_add_failure(&metrics->latest_failures, clock_wall_us(), status, message);
}

static void sample_stream(struct stream_metrics *stream, uint64_t now_us)
{
    pace_sample(&stream->pace, stream->accepted, now_us);
    if (!gap_check_judge(&stream->gap_check, now_us))
        return;
    struct error warning;
    gap_verdict_describe(gap_check_verdict(&stream->gap_check), &warning);
    log_message(LEVEL_WARNING, "streams.%s: %s", stream->name, warning.message);
}

void metrics_sample(struct metrics *metrics)
{
    pthread_mutex_lock(&metrics->lock);
    for (struct stream_metrics *stream = metrics->streams; stream; stream = stream->next)
        sample_stream(stream, clock_steady_us());
    pthread_mutex_unlock(&metrics->lock);
}

void histogram_observe(struct histogram *histogram, uint64_t duration_us)
{
    size_t bucket = 0;
    while (bucket < COUNT_OF(bucket_bounds_us) && duration_us > bucket_bounds_us[bucket])
        bucket++;
    atomic_fetch_add_explicit(&histogram->buckets[bucket], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&histogram->sum_us, duration_us, memory_order_relaxed);
}
