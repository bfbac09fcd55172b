/* The metrics of each stream, and of each feature that has a default. They are added at run time,
 * and never removed. Other folders reach them through metrics.h. */
#pragma once

#include <stdatomic.h>

#include "metrics/gap_check.h"
#include "metrics/pace.h"
#include "metrics/recent.h"
#include "metrics/source_metrics.h"
#include "schema/reject.h"
#include "schema/sequence.h"
#include "schema/warning.h"

typedef _Atomic uint64_t metric;

/*      field, name, type, help */
#define STREAM_METRICS(X)                                                                          \
    X(accepted, "seqd_events_accepted_total", "counter", "Events acknowledged.")                   \
    X(steps_accepted, "seqd_steps_accepted_total", "counter", "Steps acknowledged, audio aside.")  \
    X(skipped, "seqd_events_skipped_total", "counter", "Accepted events that `skip` dropped.")     \
    X(steps_skipped, "seqd_steps_skipped_total", "counter",                                        \
      "Steps that `skip` dropped from events that kept others.")                                   \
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
    X(runs_open, "seqd_runs_open", "gauge", "Runs of steps that may still fill a window.")         \
    X(breaks, "seqd_run_breaks_total", "counter",                                                  \
      "Steps that began a run, being more than close.gap after another.")                          \
    X(unwindowed_steps, "seqd_steps_unwindowed_total", "counter", "Steps that filled no window.")  \
    X(late_steps, "seqd_steps_late_total", "counter",                                              \
      "Steps that came after their place was written.")                                            \
    X(late_values, "seqd_held_values_late_total", "counter",                                       \
      "Held values that came after later steps were written.")                                     \
    X(incomplete, "seqd_sequences_incomplete_total", "counter",                                    \
      "Sequences set aside under _incomplete.")                                                    \
    X(records_written, "seqd_records_written_total", "counter", "Records added to files.")         \
    X(steps_pending, "seqd_steps_pending", "gauge", "Acknowledged steps not yet published.")       \
    X(steps_published, "seqd_steps_published_total", "counter", "Steps in published files.")       \
    X(files_published, "seqd_files_published_total", "counter", "Files published.")                \
    X(events_archived, "seqd_events_archived_total", "counter",                                    \
      "Events in published files of the archive.")                                                 \
    X(live_reads, "seqd_live_reads_total", "counter", "Open sessions served, snapshots included.") \
    X(snapshots, "seqd_snapshots_total", "counter", "Snapshots acknowledged.")                     \
    X(rotate_age_s, "seqd_rotate_age_seconds", "gauge", "The value of output.rotate.age.")

/* The same for the fields of `source`. They stay 0 in a stream that has none. */
#define SOURCE_METRICS(X)                                                                          \
    X(lag_messages, "seqd_source_lag_messages", "gauge",                                           \
      "Offsets of the topic that are not yet stored.")                                             \
    X(is_stopped, "seqd_source_stopped", "gauge", "1 while a gap in the topic awaits a salvage.")  \
    X(tombstones, "seqd_source_tombstones_total", "counter", "Messages that had no value.")

/*      field, the table of its `reason` label, name, help */
#define REASON_METRICS(X)                                                                          \
    X(rejected, REJECT_REASONS, "seqd_events_rejected_total", "Events rejected.")                  \
    X(warned, WARNING_REASONS, "seqd_events_warned_total", "Events accepted with a warning.")      \
    X(closed, CLOSE_REASONS, "seqd_sequences_closed_total", "Sequences closed.")

/* Of a stream's rejections, or of its warnings. */
struct remark_history {
    struct recent latest;
    metric quiet_until_us; /* none is logged before this time, by clock_steady_us() */
};

/* Of a feature that has a default. */
struct default_metrics {
    struct default_metrics *next;
    char *feature;
    metric defaulted;
    const metric *values; /* how many there were in all: one for each step, or for each record */
};

struct stream_metrics {
    struct stream_metrics *next;
    char *name;
    struct default_metrics *defaults;

#define X(field, name, type, help) metric field;
    STREAM_METRICS(X)
#undef X
    metric rejected[REJECT_REASON_COUNT];
    metric warned[WARNING_REASON_COUNT];
    metric closed[CLOSE_REASON_COUNT];
    /* When the oldest unpublished sequence closed, by clock_steady_us(); 0 if there is none. */
    metric oldest_unpublished_us;
    metric sessions_erased; /* for the reply to an erase */

    struct recent latest_files;
    struct remark_history rejections;
    struct remark_history warnings;
    struct gap_check gap_check;
    struct source_metrics source;
    struct pace pace; /* of `accepted`; only for the thread that calls metrics_sample() */
};
