/* The open part: how the steps of a stream without `window` collect, and close as sequences.
 *
 * Steps are appended as they arrive, and sorted only when the part closes. A rule about size is
 * checked as each step is added. */
#pragma once

#include "session/stream_state.h"

/* Starts the part's age, unless it is open already. */
void part_open(struct stream_state *state, struct session *session);
/* Closes the part first if the step does not fit. */
void part_add_step(struct stream_state *state, struct session *session, struct slice step);
/* Emits the steps. Context that no sequence has carried is emitted even without any. */
void part_close(struct stream_state *state, struct session *session, enum close_reason reason,
                uint32_t padding);
/* By the time a part closes its steps have left the cache, and each line would be a miss. */
void part_prefetch(const struct session *session);

/* Counts every session's gaps anew, after the steps or the stream were replaced. */
void part_recount_gaps(struct stream_state *state);
