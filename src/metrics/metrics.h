/* Metrics: the counters that every stage adds to, and their Prometheus exposition.
 *
 * Any thread may use any of this. Values are atomic, so add to them once for each request or
 * batch, not for each event. Nothing is removed before metrics_free(), so pointers stay valid. */
#pragma once

#include <stdatomic.h>

#include "metrics/pace.h"
#include "metrics/recent.h"
#include "schema/reject.h"
#include "schema/sequence.h"
#include "schema/warning.h"

typedef _Atomic uint64_t metric;

/*      field, name, type, help */
#define STREAM_METRICS(X)                                                                          \
    X(accepted, "seqd_events_accepted_total", "counter", "Events acknowledged.")                   \
    X(steps_accepted, "seqd_steps_accepted_total", "counter", "Steps acknowledged, audio aside.")  \
    X(duplicates, "seqd_events_duplicate_total", "counter",                                        \
      "Accepted events that were retries, and so had no effect.")                                  \
    X(ids, "seqd_dedupe_ids", "gauge", "Ids remembered in order to recognise retries.")            \
    X(ids_dropped, "seqd_dedupe_ids_dropped_total", "counter",                                     \
      "Ids forgotten before dedupe_window had passed, for want of memory.")                        \
    X(stepless, "seqd_events_stepless_total", "counter",                                           \
      "Accepted events that added no step, only context or an end.")                               \
    X(unknown_fields, "seqd_unknown_fields_total", "counter", "Undeclared fields ignored.")        \
    X(rejected_unkept, "seqd_rejected_unkept_total", "counter",                                    \
      "Rejected events that could not be written to the rejected folder.")                         \
    X(sessions_open, "seqd_sessions_open", "gauge", "Sessions that have not ended.")               \
    X(incomplete, "seqd_sequences_incomplete_total", "counter",                                    \
      "Sequences set aside under _incomplete.")                                                    \
    X(records_written, "seqd_records_written_total", "counter", "Records added to files.")         \
    X(steps_pending, "seqd_steps_pending", "gauge", "Acknowledged steps not yet published.")       \
    X(steps_published, "seqd_steps_published_total", "counter", "Steps in published files.")       \
    X(files_published, "seqd_files_published_total", "counter", "Files published.")                \
    X(rotate_age_s, "seqd_rotate_age_seconds", "gauge", "The value of output.rotate.age.")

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
    X(ready, "seqd_ready", "gauge", "1 while events are accepted, else 0.")

/* Of a stream's rejections, or of its warnings. */
struct remark_history {
    struct recent latest;
    metric quiet_until_us; /* none is logged before this time, by clock_steady_us() */
};

struct stream_metrics {
#define X(field, name, type, help) metric field;
    STREAM_METRICS(X)
#undef X
    metric rejected[REJECT_REASON_COUNT];
    metric warned[WARNING_REASON_COUNT];
    metric closed[CLOSE_REASON_COUNT];
    /* When the oldest unpublished sequence closed, by clock_steady_us(); 0 if there is none. */
    metric oldest_unpublished_us;

    struct recent latest_files;
    struct remark_history rejections;
    struct remark_history warnings;
    struct pace pace; /* of `accepted`; only for the thread that calls metrics_sample() */
};

/* Of a feature that has a default. */
struct default_metrics {
    metric defaulted;
    const metric *values; /* how many there were in all: one for each step, or for each record */
};

/* The statuses with which a request to listen.http can fail. */
#define FAILURE_STATUSES 400, 401, 403, 404, 405, 408, 413, 415, 431, 503
#define FAILURE_STATUS_COUNT COUNT_OF(((int[]){FAILURE_STATUSES}))

/* Of one of Kafka's partitions, as this node sees it. */
struct partition_metrics {
    metric is_assigned; /* by the group */
    metric is_owned;    /* and it is being followed */
    metric lag_messages;
    metric current_us; /* by clock_steady_us(): all that was written before then has been applied */
};

#define HISTOGRAM_BUCKETS 16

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
    metric failures[FAILURE_STATUS_COUNT];
    struct recent latest_failures;
    struct partition_metrics *partitions;
    _Atomic size_t partition_count; /* read it first: it is 0 until the topic is known */
    const char *topic;
    int64_t started_wall_us;
    struct registry *registry;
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
/* Call once a second, for each stream's `pace`. */
void metrics_sample(struct metrics *metrics);

void histogram_observe(struct histogram *histogram, uint64_t duration_us);

/* Adds every series in Prometheus's text format. */
void metrics_expose(struct metrics *metrics, struct buffer *to);
