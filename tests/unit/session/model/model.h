/* The model: what windows and held values mean, with no thought of speed or memory.
 *
 * It shares no code with the engine. It keeps plain arrays, sorts and divides a session's steps
 * afresh whenever one arrives, and finds what is due by looking at everything. It knows nothing of
 * the memory limit, which neighbours_test.c models, and does not say in which order different
 * sessions write. */
#pragma once

#include "script.h"

/* What the cases came across. The test fails if one of these never happened. */
#define SITUATIONS(X)                                                                              \
    X(windows_by_int64)                                                                            \
    X(windows_by_float)                                                                            \
    X(windows_by_arrival)                                                                          \
    X(windows_with_overlap)                                                                        \
    X(windows_without_wait)                                                                        \
    X(windows_put_right)                                                                           \
    X(windows_with_ties)                                                                           \
    X(windows_of_a_backlog)                                                                        \
    X(windows_without_context)                                                                     \
    X(runs_beside_a_fixed_start)                                                                   \
    X(steps_at_the_last_written_place)                                                             \
    X(steps_late_in_a_run)                                                                         \
    X(steps_late_in_a_span)                                                                        \
    X(steps_late_in_forgotten_spans)                                                               \
    X(steps_late_for_a_forgotten_value)                                                            \
    X(the_same_without_a_window)                                                                   \
    X(runs_ended_for_idle)                                                                         \
    X(runs_ended_by_a_reload)                                                                      \
    X(runs_that_outlast_a_reload)                                                                  \
    X(ends_that_waited)                                                                            \
    X(empty_records)                                                                               \
    X(values_replaced)                                                                             \
    X(values_dropped)                                                                              \
    X(values_held_across_windows)                                                                  \
    X(values_held_across_parts)                                                                    \
    X(values_held_by_arrival)                                                                      \
    X(steps_retried)                                                                               \
    X(batches_of_an_older_version)                                                                 \
    X(windows_added)                                                                               \
    X(windows_removed)                                                                             \
    X(holds_added)                                                                                 \
    X(holds_removed)                                                                               \
    X(orders_changed)

struct situations {
#define X(name) uint64_t name;
    SITUATIONS(X)
#undef X
};

struct model;

/* It adds to `records` and `met`. */
struct model *model_new(const struct script *script, struct records *records,
                        struct situations *met);
void model_free(struct model *model);

/* Takes the script's action of this index. */
void model_apply(struct model *model, size_t index);
struct counts model_counts(const struct model *model);
