/* Settings: new rules and new schema versions, brought to the sessions that are open. */
#pragma once

#include "session/stream_state.h"

/* Reads an ENTRY_SETTINGS or ENTRY_NODE_SETTINGS from after its type. */
bool settings_apply(struct sessions *all, struct cursor *entry, bool is_from_node,
                    struct error *error);

/* Reads one stream's name and source, and makes it that stream's latest. NULL if it is unreadable.
 */
struct stream_state *settings_take_stream(struct sessions *all, struct cursor *from,
                                          bool is_from_node, struct error *error);
