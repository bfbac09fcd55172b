/* Emitting: sorted steps become sequences, and go to the sink.
 *
 * The caller puts the steps in `all->order`, and names a stretch of them. Held values are filled in
 * here, so only here is it known how large such a record will be. */
#pragma once

#include "session/stream_state.h"

/* What a sequence says of itself besides its steps. */
struct closing {
    enum close_reason reason;
    uint32_t padding;
    size_t overlap;
    bool is_incomplete; /* whatever its length and context */
};

/* Fills in the held values of the steps from `first` on, for as long as they fit in one record, and
 * returns where they end: after `first`, and at most at `end`. The filled steps replace the others
 * in `all->order`, and are valid until the next call. `*limit` is what stopped it, if anything. */
size_t emit_prepare(struct stream_state *state, const struct session *session, size_t first,
                    size_t end, enum close_reason *limit);
/* The sequence that these steps make as they are. */
struct sequence emit_describe(const struct stream_state *state, const struct session *session,
                              size_t first, size_t end, struct closing closing);
/* Emits that sequence. */
void emit_sequence(struct stream_state *state, struct session *session, size_t first, size_t end,
                   struct closing closing);
/* Both, for as many sequences as the steps need. */
void emit_in_pieces(struct stream_state *state, struct session *session, size_t first, size_t end,
                    struct closing closing);
/* An upper bound on the sequences that such pieces would add if all the stream's sessions ended. */
uint64_t emit_cuts_max(const struct stream_state *state);
/* Frees the scratch memory if an unusually large sequence has made it large. */
void emit_finish(struct sessions *all);

/* The late steps of one event are collected, and become one sequence under _incomplete. */
void emit_add_late_step(struct stream_state *state, struct session *session, struct slice step);
void emit_late_steps(struct stream_state *state, struct session *session);
