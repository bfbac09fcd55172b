/* The routes that take events as JSON or CSV. What they share with the audio route is in
 * event_request.h. */
#pragma once

#include "source/http/exchange.h"

/* Also serves the paths in a stream's `routes`. */
void route_events(struct exchange *exchange, const struct http_request *request);
void route_session_events(struct exchange *exchange, const struct http_request *request);
void route_session_close(struct exchange *exchange, const struct http_request *request);
