/* The replay: one key's events, to the entries that a server would have logged had they come in
 * perfect order, context first. The server's own sessions then cut them into sequences.
 *
 * Only one session is ever open, so none is cut to make room for another, and no time passes, so no
 * rule of the clock applies. */
#pragma once

#include "entry/entry.h"
#include "session/sessions.h"
#include "tools/import/sorter.h"

struct replay_settings {
    const struct stream *stream;
    uint64_t memory_bytes;
    uint64_t first_session;
    int64_t wall_ms; /* when every sequence closes */
    struct sink sink;
};

struct replay;

/* The stream and the place must outlive it, and it must outlive the sink's use of sequences. */
struct replay *replay_open(const struct replay_settings *settings, const struct sort_place *place,
                           struct error *error);
void replay_close(struct replay *replay);

/* Adds the next event of a stretch of input that has one key. If it `ends`, the session does so at
 * that step's place in the order, and the steps after it start afresh. */
bool replay_add(struct replay *replay, const struct event *event, struct error *error);
/* Writes the stretch. Its last session is closed by `end` if `ends`, and else by `eof`. */
bool replay_finish(struct replay *replay, struct slice key, bool ends, struct error *error);

/* An event as a sorter's payload, which lies in `scratch`, and back. */

static inline struct slice replay_pack(struct buffer *scratch, const struct event *event)
{
    scratch->size = 0;
    entry_add_event(scratch, event);
    return buffer_slice(scratch);
}

static inline struct event replay_unpack(struct slice payload)
{
    struct event event;
    struct cursor from = cursor_of(payload);
    entry_take_event(&from, &event);
    return event;
}
