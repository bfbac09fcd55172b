/* NDJSON over plain TCP, as a connection's protocol: the lines go to the stream of its group.
 *
 * The sender gets no reply, so it cannot be asked to try again. Instead, one batch at a time is
 * kept until it is stored, and nothing is read meanwhile. All that the sender can learn is how the
 * connection ends: in order once everything it sent is stored, and otherwise with a reset. */
#pragma once

#include "net/connection.h"

extern const struct protocol lines_protocol;
