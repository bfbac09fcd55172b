/* Dumps: the whole state of the sessions as a series of items, which a checkpoint stores.
 *
 * Restored sessions behave exactly as the saved ones would have. So a dump keeps not only
 * their contents but all that decides a later cut: the order of each list, the capacity of each
 * buffer, and the version of the rules. docs/storage.md has the layout. */
#pragma once

#include "session/dump_writer.h"
#include "session/sessions.h"

/* The head holds the clock, the rules and the streams. The other items make no sense without it. */
void dump_save_head(const struct sessions *all, struct buffer *to);
void dump_save_rest(struct sessions *all, next_item *next, void *context);

/* To restore into new sessions, call these in order. They fail the cursor if an item makes no
 * sense. Any item but the head may be left out, and then only the session or the ids that it
 * belonged to are lost. */
bool dump_restore_head(struct sessions *all, struct cursor *from, struct error *error);
void dump_restore_item(struct sessions *all, struct cursor *from);
void dump_restore_finish(struct sessions *all);
