/* Checks each setting of a stream that names a field (schema/path.h).
 *
 * Any text is also a literal key, and a working config may read a column called `a[b`. So a fault
 * here does not stop a config from loading: `seqd check` refuses it, and the rest warn. */
#pragma once

#include "config/node.h"
#include "schema/stream.h"

/* `map` is what `stream` has been read from. */
bool path_checks_run(const struct stream *stream, const struct node *map, struct error *error);
