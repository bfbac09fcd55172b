/* A roster: the open sessions of one stream, and the rules that cut and end them. */
#pragma once

#include "entry/entry.h"
#include "session/gaps.h"
#include "session/ids.h"
#include "session/order.h"
#include "session/producers.h"
#include "session/sessions.h"
#include "session/table.h"

/* What all rosters share. */
struct sessions {
    struct sink sink;
    struct stream_state *
        *stream_states; /* in the order in which the log first named their streams */
    size_t stream_state_count;

    uint64_t now_ms; /* the sum of all ticks: time spent serving */
    int64_t wall_ms;
    uint64_t next_session;
    uint64_t memory_limit_bytes;

    size_t session_bytes;
    size_t resting_bytes; /* the part of those that resting sessions hold */
    size_t id_bytes;      /* producers included */

    struct pool pool;
    struct order order;
    struct buffer scratch;
};

struct stream_state {
    struct sessions *all;
    /* Every schema version so far, oldest first. A batch may be of any; sessions are of the last.
     */
    struct stream **versions;
    size_t version_count;
    const struct stream *stream;
    bool is_removed; /* from the config */

    struct table table;
    struct link by_state[SESSION_STATE_COUNT];
    struct link by_age;
    struct ids ids;
    struct producers producers;

    /* For the disk reserve. */
    struct gap_rule gap;
    uint64_t overhead_bytes; /* of each record */
    uint64_t record_bytes;   /* of all its sessions' steps, and each record's key and context */
    uint64_t gap_count;
    uint64_t largest_context_bytes; /* since it last had no session */
    uint64_t most_gaps;             /* of one session, since then too */

    struct session_stats stats;
};

/* Adds a roster, which takes over the stream. */
struct stream_state *stream_state_new(struct sessions *all, struct stream *stream);
void stream_state_free(struct stream_state *stream_state);
/* Makes this version the one that the sessions are of. */
void stream_state_set_stream(struct stream_state *stream_state, const struct stream *stream);
/* NULL if there is none. */
struct stream_state *stream_state_find(const struct sessions *all, struct slice name);

/* The session that has been in this state longest, or NULL. */
static inline struct session *stream_state_first(const struct stream_state *stream_state,
                                                 enum session_state state)
{
    const struct link *head = &stream_state->by_state[state];
    return list_is_empty(head) ? NULL : CONTAINER_OF(head->next, struct session, in_state);
}

/* The sums follow what sessions hold: uncount one before changing its size, and count it after. */
void stream_state_count(struct stream_state *stream_state, const struct session *session);
void stream_state_uncount(struct stream_state *stream_state, const struct session *session);

/* Counts every session's gaps anew, after the steps or the stream were replaced. */
void stream_state_recount_gaps(struct stream_state *stream_state);

/* `hash` is the table's, of the event's key. */
void stream_state_add_event(struct stream_state *stream_state, const struct event *event,
                            uint64_t hash);

/* Closes the open part, if there is one. The session goes on. */
void stream_state_cut(struct stream_state *stream_state, struct session *session,
                      enum close_reason reason);
void stream_state_end(struct stream_state *stream_state, struct session *session,
                      enum close_reason reason);
void stream_state_end_all(struct stream_state *stream_state, enum close_reason reason);
/* Cuts an active session for memory. It keeps its place among those that wait to be idle. */
void stream_state_rest(struct stream_state *stream_state, struct session *session);
/* Whether a part this large would leave too little memory to write its record. */
bool stream_state_part_is_too_large(const struct stream_state *stream_state, uint64_t record_bytes,
                                    uint64_t step_count);

/* When the next session is due to be cut or ended, or UINT64_MAX. */
uint64_t stream_state_due_ms(const struct stream_state *stream_state);
/* Cuts and ends all that is due by now, in the order in which it fell due. */
void stream_state_expire(struct stream_state *stream_state);
