/* The `lines` source: NDJSON over plain TCP. The context of its listener is the name of the stream.
 *
 * The sender gets no reply, so it cannot be asked to try again. Instead, one batch at a time is
 * kept until it is stored, and nothing is read meanwhile. All that the sender can learn is how the
 * connection ends: with an orderly close once everything it sent is stored, and otherwise with a
 * reset. */
#pragma once

#include "net/connection.h"

extern const struct protocol lines_protocol;
