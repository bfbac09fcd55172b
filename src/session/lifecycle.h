/* The life of a session: how an event begins or continues it, and when it is cut and ended.
 *
 * A rule about time needs no timers: all sessions of a stream wait equally long, so a list in the
 * order of their last event is also in the order of their deadlines, and a tick looks only at the
 * head of each list. There is one list for each phase of a session, and one of the open parts by
 * age. Windows keep their own time (windows.h). */
#pragma once

#include "session/stream_state.h"

/* `hint` is for the event's key. */
void lifecycle_add_event(struct stream_state *state, const struct event *event,
                         struct table_hint hint);

/* Closes the open part, or ends the open runs. The session goes on. */
void lifecycle_cut(struct stream_state *state, struct session *session, enum close_reason reason);
/* The same, and frees the session. */
void lifecycle_end(struct stream_state *state, struct session *session, enum close_reason reason);
void lifecycle_end_all(struct stream_state *state, enum close_reason reason);
/* Cuts an active session to free memory. Its idle time keeps running from its last event. */
void lifecycle_rest(struct stream_state *state, struct session *session);

/* When the next thing is due to be written, cut or ended, or UINT64_MAX. */
uint64_t lifecycle_due_ms(const struct stream_state *state);
/* Of all that is due by now, does what fell due first; false if nothing is due. */
bool lifecycle_expire_next(struct stream_state *state);
