/* The paths in a stream's `routes` that have `method: GET`, for tracking pixels.
 *
 * The query is rewritten as a JSON object of texts, so its event is read by the same rules as any
 * other, and is kept in a form that can be posted again if it is rejected. */
#pragma once

#include "source/http/exchange.h"

void route_pixel(struct exchange *exchange, const struct http_request *request);
