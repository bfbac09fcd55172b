/* HTTP/1 as a connection's protocol: one request at a time goes from the parser to a route.
 *
 * This is where a body is collected, limited and decompressed, or discarded if no route wants it,
 * and where a request that is slow to arrive is given up. */
#pragma once

#include "net/connection.h"

#define HTTP_ADMIN_CONNECTIONS_MAX 64

extern const struct protocol http_events_protocol;
extern const struct protocol http_admin_protocol;

/* For a connection that there is no room for: sends the busy reply, and ends. */
extern const struct protocol http_busy_protocol;
void http_add_busy_reply(struct buffer *to);
