/* Node settings: the entry by which a node tells every partition about its streams, before it
 * sends any event under that config. */
#pragma once

#include "config/config.h"

/* Adds an ENTRY_NODE_SETTINGS. */
bool node_settings_make(const struct config *config, size_t partition_count, struct buffer *entry,
                        struct error *error);

/* A partition's part of limits.memory. One node may come to own them all. */
static inline uint64_t node_settings_memory_bytes(const struct config *config,
                                                  size_t partition_count)
{
    assert(partition_count > 0);
    return MAX(config->limits.memory_bytes / partition_count, MIB);
}
