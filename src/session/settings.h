/* Settings: applies a logged config, or a new version of the rules, to the open sessions.
 *
 * A session carries on across a new schema version if its rows can be translated without loss,
 * and is cut first if not. A stream that has left the config has its sessions ended. Each
 * function fails with ERROR_VERSION for what only a newer seqd can read, and fails the cursor
 * for nonsense. */
#pragma once

#include "session/stream_state.h"
#include "util/error.h"

/* Reads an ENTRY_SETTINGS or ENTRY_NODE_SETTINGS from after its type. */
bool settings_apply(struct sessions *all, struct cursor *entry, bool is_from_node,
                    struct error *error);

/* Reads a version of the rules, and changes over to it unless a later one is in force already. */
bool settings_take_rules(struct sessions *all, struct cursor *from, struct error *error);

/* Reads a stream's name and config, and makes that its current version. NULL on failure. */
struct stream_state *settings_take_stream(struct sessions *all, struct cursor *from,
                                          bool is_from_node, struct error *error);
