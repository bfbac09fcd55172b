/* File descriptors: divides the limit on open files between the output and the connections.
 *
 * Senders must never take the descriptors that the backend needs to store and publish their events,
 * so those are set aside first. Any thread may call these. */
#pragma once

#include "config/config.h"

/* Whether there are descriptors enough for the config's shards. */
bool descriptors_check(const struct config *config, struct error *error);
/* How many senders may be connected at once. Logs a warning if that is below limits.connections. */
uint64_t descriptors_connections_max(const struct config *config, uint64_t partition_count);
