/* The routes that take events: a body is decoded, submitted as one entry, and answered when the
 * store says what became of it. The first capture is the stream, the second the session's key. */
#pragma once

#include "net/exchange.h"

void route_events(struct exchange *exchange, const struct request *request);
void route_session_events(struct exchange *exchange, const struct request *request);
void route_session_close(struct exchange *exchange, const struct request *request);
