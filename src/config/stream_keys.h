/* One entry of `streams`, to a stream. */
#pragma once

#include "config/config.h"
#include "config/node.h"
#include "schema/stream.h"

/* Free the result with stream_free(). The node gains the defaults and loses the keys about access:
 * it ends as the stream's `source`.
 * Its access is checked against what `config` has so far, unless that is NULL. */
struct stream *stream_read(const struct config *config, const char *name, struct node *map,
                           struct error *error);
