/* A session: one key's context, and the steps of its open part in the order of their arrival.
 *
 * Context and steps are kept as rows (schema/row.h). This file only stores them; part.h and
 * lifecycle.h decide when a part closes. The struct is public because every event touches it. */
#pragma once

#include "session/held.h"
#include "session/partial_step.h"
#include "session/runs.h"
#include "session/session_rules.h"
#include "util/list.h"

/* A stream has a list of sessions for each phase, ordered by `since_ms`. The numbers are stored. */
enum session_phase {
    SESSION_ACTIVE,  /* since its last event */
    SESSION_ENDING,  /* since it was told to end; late events may still come */
    SESSION_RESTING, /* since its last event; it has been cut to free memory */
    SESSION_PHASE_COUNT,
};

/* See past.h. */
struct past {
    uint32_t count;
    uint32_t size;
    int64_t last_place;
    uint8_t rows[];
};

/* What only the sessions of some streams have. Each pointer is NULL until it is needed. */
struct session_extras {
    struct partial_step *partial; /* with `audio` */
    struct runs *runs;            /* with `window`, in place of the open part */
    struct held *held;            /* with held features */
    struct past *past;            /* with `live` */
    uint64_t saved_place_count;   /* while a dump is restored: see dump_places.h */
};

struct session {
    struct link in_state;
    uint64_t since_ms;
    uint8_t *steps;
    uint32_t steps_size;
    uint32_t steps_capacity;
    uint32_t step_count;
    uint32_t record_bytes; /* what the steps will take in a record */
    uint8_t *context;      /* just after the key, until it outgrows `context_capacity` */
    uint32_t context_size;
    uint16_t key_size;
    uint8_t phase;
    bool has_new_context; /* no part has carried this context yet */

    /* A part is open, and in this list, while it has steps or new context. */
    struct link in_age;
    uint64_t opened_ms;
    uint64_t id;
    struct session_extras *extras; /* NULL until it needs one of them */
    uint32_t part;
    uint32_t context_capacity;
    uint32_t gap_count; /* an upper bound: see session/order.h */
    union {
        uint32_t last_step; /* where it starts in `steps`; kept only under `close.gap` */
        uint32_t age_rank;  /* while a dump is saved or restored */
    };
    uint8_t key[];
};

/* `context_capacity` is the size of context that is expected. */
struct session *session_new(struct pool *pool, struct slice key, size_t context_capacity,
                            uint64_t id);
/* Takes it out of its lists too. */
void session_free(struct pool *pool, struct session *session);

/* The memory that it is counted as holding. */
size_t session_bytes(const struct session *session, const struct session_rules *rules);

/* Three cache lines hold the header, and the key and context if they are of the usual size. */
static inline void session_prefetch(const struct session *session)
{
    for (size_t line = 0; line < 3; line++)
        __builtin_prefetch((const char *)session + line * CACHE_LINE, 1);
}

static inline struct slice session_key(const struct session *session)
{
    return slice_of(session->key, session->key_size);
}

static inline struct slice session_context(const struct session *session)
{
    return slice_of(session->context, session->context_size);
}

/* What each of the session's records repeats. */
static inline uint64_t session_repeated_bytes(const struct session *session)
{
    return (uint64_t)session->key_size + session->context_size;
}

static inline struct partial_step *session_partial(const struct session *session)
{
    return session->extras ? session->extras->partial : NULL;
}

static inline struct runs *session_runs(const struct session *session)
{
    return session->extras ? session->extras->runs : NULL;
}

static inline struct held *session_held(const struct session *session)
{
    return session->extras ? session->extras->held : NULL;
}

static inline struct past *session_past(const struct session *session)
{
    return session->extras ? session->extras->past : NULL;
}

/* These make one if the session has none. */
struct session_extras *session_make_extras(struct session *session);
struct partial_step *session_make_partial(struct session *session, const struct stream *stream);
struct runs *session_make_runs(struct session *session);
/* Every session of a stream with held features needs this, once. */
void session_make_held(struct session *session, const struct stream *stream);
/* Harmless if it has none. */
void session_drop_past(struct pool *pool, struct session *session);
/* Forgets the held values that no open step needs, and frees `runs` if none is left. */
void session_trim(struct pool *pool, struct session *session);

void session_set_context(struct session *session, struct slice context);
/* Takes the values that `context` has, by each feature's `keep` rule. */
void session_merge_context(struct session *session, const struct stream *stream,
                           struct slice context, struct buffer *scratch);

/* Grows the buffer to hold `size` bytes of steps in all. It never shrinks it. */
void session_reserve_steps(struct pool *pool, struct session *session, size_t size);
/* Replaces the bytes of the steps, but not their count. */
void session_set_steps(struct pool *pool, struct session *session, struct slice steps);
void session_drop_steps(struct pool *pool, struct session *session, bool keeps_capacity);
