/* Windows: when the runs of a stream (runs.h) write their windows, and when they end.
 *
 * A run holds its steps from the start of its next window on. Once they fill that window, the run
 * joins the stream's queue, to fall due when the window's last step has been held for `wait`. A
 * step that lands inside the window changes which step that is, so the run is then queued anew.
 * Writing a window drops `stride` steps. The others stay, as the overlap of the next.
 *
 * A run ends with its session, after `idle` without a step, for memory, or for new settings. It
 * then writes its full windows without waiting, and the rest goes under _incomplete. The stream
 * lists its open runs by their latest step, so the head of that list is the next to be idle.
 *
 * Without `order_by` every step has the same place. There is then one run, in the order of
 * arrival, and a window is written as soon as it is full. */
#pragma once

#include "session/stream_state.h"

/* False if the step is late, and so was not added. `padding` is that of a last step of audio. */
bool windows_add_step(struct stream_state *state, struct session *session, struct slice step,
                      int64_t place, uint32_t padding);
/* Ends the session's open runs, lowest first. */
void windows_end_runs(struct stream_state *state, struct session *session, enum close_reason reason,
                      uint32_t padding);

/* Lists the last steps of all open runs, at most so many, and returns their number. */
size_t windows_list_last_steps(struct order *order, const struct runs *runs, size_t most);

/* When the next window is due or the next run is idle, or UINT64_MAX. */
uint64_t windows_due_ms(const struct stream_state *state);
/* Does that one thing. */
void windows_expire_next(struct stream_state *state);
/* Writes the first window that is due by now; false if none is. */
bool windows_write_next_due(struct stream_state *state);

/* When the stream's quietest open run had its latest step; UINT64_MAX if there is none. */
uint64_t windows_quiet_since_ms(const struct stream_state *state);
/* Frees some memory, by writing a window early or ending a run. There must be an open run. */
void windows_give_way(struct stream_state *state);

/* For a dump: adds an open run, which must have had its latest step no earlier than the others
 * of its stream, to the list and the queue. Call it again after adding steps. */
void windows_restore_run(struct stream_state *state, struct run *run);
/* Takes the runs of a session that is about to be dropped out of the list and the queue. */
void windows_abandon_runs(struct stream_state *state, struct session *session);
