/* The session builder turns one group of events (grouper.h) into the entries that a server would
 * have logged had they come in perfect order, context first. The server's own sessions then cut
 * those into sequences.
 *
 * It sorts the group's steps by `order_by`, and holds them back until the session's context is
 * known, so that every part of a long session gets all of it. Only one session is ever open, so
 * none is cut to make room for another. No time passes, so no timeout applies; in a replay the
 * grouper says where a session was idle. */
#pragma once

#include "entry/entry.h"
#include "session/sessions.h"
#include "tools/import/arrival.h"
#include "tools/import/sorter.h"

struct session_builder_settings {
    const struct stream *stream;
    uint64_t memory_bytes;
    uint64_t first_session;
    /* When every sequence closes, unless one of the next two gives it a time of its own. */
    int64_t wall_ms;
    bool dates_by_arrival;
    bool dates_by_event; /* it comes first, for a sequence that has a step */
    struct sink sink;
};

struct session_builder;

/* The stream and `sorting` must outlive the builder, and it must outlive the sink's use of
 * sequences. */
struct session_builder *session_builder_open(const struct session_builder_settings *settings,
                                             const struct sort_settings *sorting,
                                             struct error *error);
void session_builder_close(struct session_builder *builder);

/* Adds the group's next event. If it `ends`, the session ends at that step's place in the order,
 * and the steps after it start a new one. */
bool session_builder_add(struct session_builder *builder, const struct event *event,
                         int64_t received_us, struct error *error);
/* Ends the session stream_ending_ms() after the step that was added last, or else after the latest
 * step so far. `order_by` must be a timestamp. */
void session_builder_end_after_wait(struct session_builder *builder, bool is_at_last_step);
/* Writes the group. Its last session is closed for `reason`: end, idle or eof. */
bool session_builder_finish(struct session_builder *builder, struct slice key,
                            enum close_reason reason, struct error *error);

/* The figures of all groups so far. Call it once, at the end. */
struct session_stats session_builder_stats(struct session_builder *builder);
