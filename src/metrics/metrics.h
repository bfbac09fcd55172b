/* Metrics: the counters that every stage adds to, and their Prometheus exposition.
 *
 * Any thread may use any of this. Values are atomic, so add to them once for each request or
 * batch, not for each event. Nothing is removed before metrics_free(), so pointers stay valid. */
#pragma once

#include "metrics/stream_metrics.h"
#include "util/intern_table.h"

/*      field, name, type, help */
#define SERVER_METRICS(X)                                                                          \
    X(log_bytes, "seqd_log_bytes", "gauge", "Size of the log that a restart would replay.")        \
    X(log_lag_bytes, "seqd_log_lag_bytes", "gauge", "Log that has not yet reached the sessions.")  \
    X(checkpoints, "seqd_checkpoints_total", "counter", "Checkpoints written.")                    \
    X(checkpoint_bytes, "seqd_checkpoint_bytes", "gauge", "Size of the latest checkpoint.")        \
    X(compactions, "seqd_memory_compactions_total", "counter",                                     \
      "Times the sessions were read back to pack them in memory.")                                 \
    X(disk_free_bytes, "seqd_disk_free_bytes", "gauge",                                            \
      "Free space for data_dir or output_dir, whichever is less.")                                 \
    X(disk_size_bytes, "seqd_disk_size_bytes", "gauge", "The size of that disk.")                  \
    X(disk_reserved_bytes, "seqd_disk_reserved_bytes", "gauge",                                    \
      "Free space below which events are refused.")                                                \
    X(reloads, "seqd_config_reloads_total", "counter", "Reloads that took effect.")                \
    X(reload_failures, "seqd_config_reload_failures_total", "counter",                             \
      "Reloads that were refused.")                                                                \
    X(memory_limit_bytes, "seqd_memory_limit_bytes", "gauge", "The value of limits.memory.")       \
    X(session_memory_bytes, "seqd_session_memory_bytes", "gauge",                                  \
      "Memory of open sessions and ids.")                                                          \
    X(session_memory_limit_bytes, "seqd_session_memory_limit_bytes", "gauge",                      \
      "Their share of the limit, at which sessions are cut.")                                      \
    X(connections_open, "seqd_connections_open", "gauge", "Open connections of senders.")          \
    X(mqtt_clients, "seqd_mqtt_clients", "gauge", "MQTT clients that are connected.")              \
    X(mqtt_unmatched, "seqd_mqtt_unmatched_total", "counter",                                      \
      "MQTT messages whose topic matched no stream.")                                              \
    X(mqtt_disconnects, "seqd_mqtt_disconnects_total", "counter",                                  \
      "MQTT connections that seqd refused or closed.")                                             \
    X(ready, "seqd_ready", "gauge", "1 while events are accepted, else 0.")

/* The statuses with which a request to listen.http can fail. */
static const int failure_statuses[] = {400, 401, 403, 404, 405, 408, 413, 415, 431, 503};

/* Of one of Kafka's partitions, as this node sees it. */
struct partition_metrics {
    metric is_assigned; /* by the group */
    metric is_owned;    /* and it is being followed */
    metric lag_messages;
    metric current_us; /* by clock_steady_us(): all that was written before then has been applied */
};

/* The upper bounds of every bucket but the last, which has none. */
static const uint64_t bucket_bounds_us[] = {100,    250,    500,     1000,    2500,
                                            5000,   10000,  25000,   50000,   100000,
                                            250000, 500000, 1000000, 2500000, 10000000};
#define HISTOGRAM_BUCKETS (COUNT_OF(bucket_bounds_us) + 1)

struct histogram {
    metric buckets[HISTOGRAM_BUCKETS];
    metric sum_us;
};

struct metrics {
#define X(field, name, type, help) metric field;
    SERVER_METRICS(X)
#undef X
    /* seqd_memory_bytes is the sum of these two. */
    metric state_memory_bytes;
    metric request_memory_bytes;
    /* Grows with each piece of work that the output finishes: a slow one is not a stalled one. */
    metric output_progress;
    struct histogram ack_duration;
    struct histogram sync_duration;
    metric failures[COUNT_OF(failure_statuses)];
    struct recent latest_failures;
    struct recent latest_unmatched; /* of MQTT, as is the next */
    struct recent latest_disconnects;
    struct partition_metrics *partitions;
    _Atomic size_t partition_count; /* read it first: it is 0 until the topic is known */
    const char *topic;
    int64_t started_wall_us;
    pthread_mutex_t lock; /* guards the lists of streams and defaults, not the values in them */
    struct stream_metrics *streams;
    struct stream_metrics **streams_end; /* the NULL that ends that list */
    struct intern_table by_name;         /* a pointer to each of them */
};

struct metrics *metrics_new(void);
void metrics_free(struct metrics *metrics);

/* These find or add a series under a lock: keep the pointer. */
struct stream_metrics *metrics_of_stream(struct metrics *metrics, const char *stream);
/* NULL if the feature, which is one of the stream's, has no default. */
struct default_metrics *metrics_of_default(struct metrics *metrics, const struct stream *stream,
                                           const struct feature *feature);
/* Has all of a stream's series show, before its first event. */
void metrics_add_stream(struct metrics *metrics, const struct stream *stream);

/* Once. The name must outlive the metrics. */
void metrics_add_topic(struct metrics *metrics, const char *topic, size_t partition_count);
/* The time since a moment by clock_steady_us(); 0 for a moment of 0, which stands for none. */
uint64_t metrics_age_us(uint64_t since_us);
/* Sets the gauges that a partition has from those of several. Only the caller may use the parts. */
void metrics_sum_gauges(struct metrics *metrics, struct metrics *const *parts, size_t count);

void metrics_count_failure(struct metrics *metrics, int status, const char *message);
/* Clears the messages that may quote this stream's events: its latest rejections and warnings, and
 * the latest failed requests and those of MQTT, which are kept for all streams together. */
void metrics_forget_samples(struct metrics *metrics, struct slice stream);
/* Call once a second, for each stream's `pace` and `gap_check`. It may log a warning. */
void metrics_sample(struct metrics *metrics);

void histogram_observe(struct histogram *histogram, uint64_t duration_us);

/* Adds every series in Prometheus's text format. */
void metrics_expose(struct metrics *metrics, struct buffer *to);
