/* The routes that read an open session.
 *
 * A request has up to three stages, and the connection waits through each:
 *
 *   1. The backend reads the session (backend/live_read.h).
 *   2. Unless the reply is to be the record itself, that is printed. A large one is printed off the
 *      event loop.
 *   3. A snapshot's record is logged. This comes last, so that a snapshot is kept only if nothing
 *      else can keep it from being answered. */
#pragma once

#include "source/http/exchange.h"

void route_session_read(struct exchange *exchange, const struct http_request *request);
void route_session_snapshot(struct exchange *exchange, const struct http_request *request);
