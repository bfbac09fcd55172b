/* Names of streams and features: what Keras, SavedModel and file systems all accept. */
#pragma once

#include "config/node.h"
#include "schema/stream.h"

/* The message says what is wrong, but not where. */
bool name_check(const char *name, struct error *error);

/* Checks that no two things in a record share a name, counting those that seqd adds for shapes.
 * `map` is the node that the stream was read from. */
bool names_check_unique(const struct stream *stream, const struct node *map, struct error *error);
