/* What every part of the simulation uses: the way to fail, the trace and the figures. */
#pragma once

#include <inttypes.h>

#include "support/array.h"
#include "support/dice.h"
#include "util/buffer.h"

_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1, 2);
#define EXPECT(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))

/* A line of the story that is told when one seed is run alone. */
void trace(const char *format, ...) PRINTF_LIKE(1, 2);
void trace_turn_on(void);

/* What the runs came across. A long run fails if one of these never happened. */
#define FIGURES(X)                                                                                 \
    X(disk_calls)                                                                                  \
    X(power_losses)                                                                                \
    X(kills)                                                                                       \
    X(crashes_in_recovery)                                                                         \
    X(clean_stops)                                                                                 \
    X(injected_errors)                                                                             \
    X(failed_syncs)                                                                                \
    X(writes_to_a_full_disk)                                                                       \
    X(short_transfers)                                                                             \
    X(requests_acknowledged)                                                                       \
    X(requests_refused)                                                                            \
    X(requests_unanswered)                                                                         \
    X(unanswered_but_stored)                                                                       \
    X(duplicates_logged)                                                                           \
    X(reloads)                                                                                     \
    X(flushes)                                                                                     \
    X(checkpoints)                                                                                 \
    X(compactions)                                                                                 \
    X(recoveries)                                                                                  \
    X(cuts_by_the_first_rules)                                                                     \
    X(cuts_by_later_rules)                                                                         \
    X(change_overs_with_sessions)                                                                  \
    X(cuts_for_schema)                                                                             \
    X(windows)                                                                                     \
    X(overlapping_windows)                                                                         \
    X(windows_by_arrival)                                                                          \
    X(rests_of_runs)                                                                               \
    X(runs_ended_for_memory)                                                                       \
    X(runs_ended_by_a_reload)                                                                      \
    X(late_steps)                                                                                  \
    X(values_held)                                                                                 \
    X(values_held_in_windows)                                                                      \
    X(values_held_from_no_step)                                                                    \
    X(files)                                                                                       \
    X(files_taken)                                                                                 \
    X(manifest_lines)                                                                              \
    X(indexes)                                                                                     \
    X(records_in_splits)                                                                           \
    X(archived_events)                                                                             \
    X(reads)                                                                                       \
    X(reads_of_no_session)                                                                         \
    X(steps_read_across_cuts)                                                                      \
    X(steps_read_across_windows)                                                                   \
    X(steps_read_after_memory_cuts)                                                                \
    X(steps_beyond_a_reads_gap)                                                                    \
    X(snapshots)                                                                                   \
    X(snapshots_outdated)                                                                          \
    X(markers_with_snapshots)                                                                      \
    X(erasures)                                                                                    \
    X(steps_erased)                                                                                \
    X(markers)                                                                                     \
    X(markers_of_empty_days)                                                                       \
    X(ticks_in_an_earlier_day)                                                                     \
    X(records)                                                                                     \
    X(steps)

struct figures {
#define X(name) uint64_t name;
    FIGURES(X)
#undef X
};

extern struct figures figures;
