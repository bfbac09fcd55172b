/* Snapshots: all that the sessions hold, as a run of items, and back. docs/storage.md has the
 * layout. Sessions restored from one behave exactly as the ones that were saved. */
#pragma once

#include "session/sessions.h"
#include "util/wire.h"

/* Ends the item before, and returns the buffer to which the next is added. */
typedef struct buffer *next_item(void *context);

/* The head is the clock and the streams. The other items make no sense without it. */
void snapshot_save_head(const struct sessions *all, struct buffer *to);
void snapshot_save_rest(struct sessions *all, next_item *next, void *context);

/* Into new sessions: the head, the other items in their order, and then the finish. These fail the
 * cursor if it makes no sense. Any item but the head may be left out, and costs only itself. */
bool snapshot_restore_head(struct sessions *all, struct cursor *from, struct error *error);
void snapshot_restore_item(struct sessions *all, struct cursor *from);
void snapshot_restore_finish(struct sessions *all);
