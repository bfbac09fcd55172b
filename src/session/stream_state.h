/* The state of one stream: its open sessions, and the totals that are kept over them.
 *
 * This header and those that include it are private to the folder. Other code uses sessions.h. */
#pragma once

#include "entry/entry.h"
#include "session/ids.h"
#include "session/order.h"
#include "session/overview.h"
#include "session/producers.h"
#include "session/session_stats.h"
#include "session/sink.h"
#include "session/table.h"
#include "session/usage.h"
#include "util/intern_table.h"

/* What all streams share. */
struct sessions {
    struct sink sink;
    struct stream_state **streams; /* in the order in which the log first named them */
    size_t stream_count;
    struct intern_table by_name; /* the same pointers */
    struct overview overview;
    bool is_input_sorted; /* see sessions_expect_sorted_input() */

    uint64_t now_ms; /* the sum of all ticks: time spent serving */
    int64_t wall_ms;
    uint64_t next_session;
    struct offset_table offsets; /* of the sources; no budget counts them, so none are forgotten */
    struct session_rules rules;
    uint64_t memory_limit_bytes;

    /* The budget that follows from those two, and what is used of it. See memory.h. */
    uint64_t state_max_bytes;
    uint64_t ids_max_bytes;
    uint64_t record_max_bytes;
    uint64_t ceiling_bytes; /* for the sessions, while the current event is added */
    struct usage session_usage;
    size_t resting_bytes;  /* the part of that which resting sessions hold */
    struct usage id_usage; /* producers included */

    const struct session *ending; /* the one that is being ended, or NULL */

    struct pool pool;
    struct order order;
    struct buffer scratch;
    struct buffer filled;      /* the steps of one sequence, with their held values */
    struct buffer filled_step; /* the same for a step that is being added */
    struct buffer late;        /* the late steps of the event that is being added */
    size_t late_count;
};

struct stream_state {
    struct sessions *all;
    /* Every schema version so far, oldest first. A batch may use any; sessions use the last. */
    struct stream **versions;
    size_t version_count;
    const struct stream *stream;
    bool is_removed;   /* from the config */
    bool places_steps; /* it has `window` or held features, so a step is more than appended */

    uint64_t live_steps;          /* the stream's, but 0 in an import, which nobody can read */
    struct encoder *live_encoder; /* NULL until the first read */

    struct table table;
    struct link by_phase[SESSION_PHASE_COUNT];
    struct link by_age;
    struct link runs_by_idle;
    struct tree window_queue; /* the runs that have a full window, by when it is due */
    struct ids ids;
    struct producers producers;

    /* Its part of the totals of memory in `all`. */
    struct share session_share;
    size_t resting_bytes;
    struct share id_share;

    /* Totals from which the disk space for the open sessions is reserved. */
    struct gap_rule gap;
    uint64_t overhead_bytes;  /* of each record */
    uint64_t record_bytes;    /* of all its sessions' steps, and each record's key and context */
    uint64_t further_records; /* beyond one for each session: for gaps, windows and rests */
    uint64_t largest_context_bytes; /* since it last had no session */
    uint64_t largest_growth_bytes;  /* of a step by its held values, since then too */
    uint64_t most_gaps;             /* further records of one session, since then too */

    struct session_stats stats;
    struct overview_row row; /* its number is the stream's index in `all` */
};

/* Adds the state of a new stream to `all`. It takes ownership of `stream`. */
struct stream_state *stream_state_new(struct sessions *all, struct stream *stream);
void stream_state_free(struct stream_state *state);
/* Makes this the current version. The open sessions must have been translated to it. */
void stream_state_set_stream(struct stream_state *state, const struct stream *stream);
/* NULL if there is none. */
struct stream_state *stream_state_find(const struct sessions *all, struct slice name);

/* Call this for each stream that an entry changes, or its figures and deadlines go stale. */
static inline void stream_state_touch(struct stream_state *state)
{
    overview_touch(&state->all->overview, &state->row);
}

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

/* For a session that comes to rest; or with the negated number, for one that rests no more. */
static inline void stream_state_count_resting(struct stream_state *state, size_t bytes)
{
    state->resting_bytes += bytes;
    state->all->resting_bytes += bytes;
}

/* Call this after any change to the ids or the producers. */
static inline void stream_state_count_ids(struct stream_state *state)
{
    const struct session_rules *rules = &state->all->rules;
    usage_set(&state->all->id_usage, &state->id_share,
              ids_count(&state->ids) * rules->id_bytes + producers_bytes(&state->producers, rules));
}

/* False if the stream has that id already. */
static inline bool stream_state_remember(struct stream_state *state, const struct id *id)
{
    if (!ids_add(&state->ids, id, state->all->now_ms))
        return false;
    stream_state_count_ids(state);
    return true;
}

/* Frees what the session no longer needs, and keeps the totals right. */
void stream_state_trim(struct stream_state *state, struct session *session);
/* Frees the session, and writes nothing. Its runs must have been ended or abandoned. */
void stream_state_remove(struct stream_state *state, struct session *session);

/* Whether a part this large would leave too little memory to write its record. */
bool stream_state_part_is_too_large(const struct stream_state *state, uint64_t record_bytes,
                                    uint64_t step_count);

static inline struct run_setting stream_state_run_setting(struct stream_state *state)
{
    return (struct run_setting){&state->all->pool, state->stream};
}
