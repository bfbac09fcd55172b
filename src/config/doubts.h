/* Doubts: settings that release 0.1.0 took, but that are most likely mistakes. These are a path
 * that is malformed or cannot fit its feature, and a `format` that leaves the time in doubt.
 *
 * A config that has worked must go on working, so only `seqd check` refuses them. The server and
 * `import` warn. */
#pragma once

#include "config/node.h"
#include "schema/stream.h"

/* Fails with the first doubt. `map` is the node that `stream` was read from. */
bool doubts_check(const struct stream *stream, const struct node *map, struct error *error);
