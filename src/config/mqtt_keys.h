/* A stream's `mqtt`: the topics whose messages it takes. */
#pragma once

#include "config/config.h"
#include "config/keys.h"

extern const struct key mqtt_keys[]; /* struct stream */

/* Refuses a pattern that overlaps one of the streams read so far. `node` describes the stream. */
bool mqtt_keys_check_overlap(const struct config *config, const struct access *access,
                             const struct node *node, struct error *error);
