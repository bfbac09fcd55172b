/* A session's past: in a stream with `live`, the last steps that have left its open part or its
 * runs, so that a live read (live.h) reaches back across cuts and windows.
 *
 * They are rows (schema/row.h), sorted and with their held values, in one block of just their size.
 * So moving steps here hardly makes a session larger. What is kept counts as the session's memory,
 * which makes all of this a stored rule (session_rules.h). A function that changes the past must be
 * called while the session is uncounted. */
#pragma once

#include "session/stream_state.h"
#include "session/translate.h"

/* Rows that are being gathered. */
struct rows {
    struct buffer bytes;
    size_t count;
};

/* Of the first `end` steps in `order`, adds the last to `to`, with their held values: at most
 * `most`, and no more than a live record may take. */
void rows_add_last(struct rows *to, const struct stream_state *state, const struct session *session,
                   const struct order *order, size_t end, size_t most);
/* The index of the first of those, if each is a row of `stream`, filled from `held` unless that is
 * NULL. The step that passes the limit of size is among them. Without it, a smaller and older step
 * from another list could take its place when lists are merged, and leave a hole. */
size_t rows_find_last(const struct stream_state *state, const struct stream *stream,
                      const struct order *order, size_t end, size_t most, const struct held *held);
void rows_add_past(struct rows *to, const struct session *session);

static inline bool past_is_kept(const struct stream_state *state, const struct session *session)
{
    return state->live_steps > 0 && session != state->all->ending;
}

/* Adds the first `count` steps of `all->order`, if past_is_kept(). */
void past_add(struct stream_state *state, struct session *session, size_t count);
/* Brings it to the translation's version. The session must have one. */
void past_translate(struct stream_state *state, struct session *session,
                    struct translation *translation);

/* For a dump of the sessions (dump.h). */
void past_save(const struct session *session, struct buffer *to);
void past_restore(struct stream_state *state, struct cursor *from);
