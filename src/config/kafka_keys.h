/* The `kafka` section, and a stream's `source`. */
#pragma once

#include "config/config.h"
#include "config/keys.h"

/* The field is the whole config, whose output_dir has been read. */
bool read_kafka(struct setting setting, struct error *error);
/* The field is a struct kafka_source. */
bool read_source(struct setting setting, struct error *error);

/* Whether the config that this node is in has the top-level `kafka`. */
bool kafka_keys_are_beside(const struct node *node);
