/* The state of one stream: its open sessions, and the rules that cut and end them.
 *
 * A rule about size is checked as each step is added. A rule about time needs no timers: all
 * sessions of a stream wait equally long, so a list in the order of their last event is also in
 * the order of their deadlines, and a tick looks only at the head of each list. There is one
 * list for each phase of a session, and one of the open parts by age.
 *
 * This header is private to the folder. Other code uses sessions.h. */
#pragma once

#include "entry/entry.h"
#include "session/ids.h"
#include "session/order.h"
#include "session/producers.h"
#include "session/session_stats.h"
#include "session/sink.h"
#include "session/table.h"

/* What all streams share. */
struct sessions {
    struct sink sink;
    struct stream_state **streams; /* in the order in which the log first named them */
    size_t stream_count;

    uint64_t now_ms; /* the sum of all ticks: time spent serving */
    int64_t wall_ms;
    uint64_t next_session;
    struct session_rules rules;
    uint64_t memory_limit_bytes;

    /* The budget that follows from those two, and what is used of it. See memory.h. */
    uint64_t state_max_bytes;
    uint64_t ids_max_bytes;
    uint64_t record_max_bytes;
    size_t session_bytes;
    size_t resting_bytes; /* the part of those that resting sessions hold */
    size_t id_bytes;      /* producers included */

    struct pool pool;
    struct order order;
    struct buffer scratch;
};

struct stream_state {
    struct sessions *all;
    /* Every schema version so far, oldest first. A batch may use any; sessions use the last. */
    struct stream **versions;
    size_t version_count;
    const struct stream *stream;
    bool is_removed; /* from the config */

    struct table table;
    struct link by_phase[SESSION_PHASE_COUNT];
    struct link by_age;
    struct ids ids;
    struct producers producers;

    /* Totals from which the disk space for the open sessions is reserved. */
    struct gap_rule gap;
    uint64_t overhead_bytes; /* of each record */
    uint64_t record_bytes;   /* of all its sessions' steps, and each record's key and context */
    uint64_t gap_count;
    uint64_t largest_context_bytes; /* since it last had no session */
    uint64_t most_gaps;             /* of one session, since then too */

    struct session_stats stats;
};

/* Adds the state of a new stream to `all`. It takes ownership of `stream`. */
struct stream_state *stream_state_new(struct sessions *all, struct stream *stream);
void stream_state_free(struct stream_state *state);
/* Makes this the current version. The open sessions must have been translated to it. */
void stream_state_set_stream(struct stream_state *state, const struct stream *stream);
/* NULL if there is none. */
struct stream_state *stream_state_find(const struct sessions *all, struct slice name);

/* The session that has been in this phase longest, or NULL. */
static inline struct session *stream_state_first(const struct stream_state *state,
                                                 enum session_phase phase)
{
    const struct link *head = &state->by_phase[phase];
    return list_is_empty(head) ? NULL : CONTAINER_OF(head->next, struct session, in_state);
}

/* These keep the totals right: uncount a session before changing its size, and count it after. */
void stream_state_count(struct stream_state *state, const struct session *session);
void stream_state_uncount(struct stream_state *state, const struct session *session);

/* Counts every session's gaps anew, after the steps or the stream were replaced. */
void stream_state_recount_gaps(struct stream_state *state);

/* `hash` is table_hash() of the event's key. */
void stream_state_add_event(struct stream_state *state, const struct event *event, uint64_t hash);

/* Closes the open part, if there is one. The session goes on. */
void stream_state_cut(struct stream_state *state, struct session *session,
                      enum close_reason reason);
/* Closes the open part, and frees the session. */
void stream_state_end(struct stream_state *state, struct session *session,
                      enum close_reason reason);
void stream_state_end_all(struct stream_state *state, enum close_reason reason);
/* Cuts an active session to free memory. Its idle time keeps running from its last event. */
void stream_state_rest(struct stream_state *state, struct session *session);
/* Whether a part this large would leave too little memory to write its record. */
bool stream_state_part_is_too_large(const struct stream_state *state, uint64_t record_bytes,
                                    uint64_t step_count);

/* When the next session is due to be cut or ended, or UINT64_MAX. */
uint64_t stream_state_due_ms(const struct stream_state *state);
/* Cuts and ends all that is due by now, in the order in which it fell due. */
void stream_state_expire(struct stream_state *state);
