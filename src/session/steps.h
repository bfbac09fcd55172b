/* An event's steps on their way into a session: to its open part (part.h), or to its runs
 * (windows.h). On the way, samples of audio become steps (partial_step.h), held values are taken
 * (held.h), and late steps are set aside. */
#pragma once

#include "session/stream_state.h"

void steps_add(struct stream_state *state, struct session *session, const struct event *event);

/* Completes the partial step with zeros, if there is one, and returns how many it added. */
uint32_t steps_pad(struct stream_state *state, struct session *session);
