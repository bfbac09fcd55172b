/* HTTP/1 as a connection's protocol: one request at a time goes from the parser to a route.
 *
 * This is where a body is collected, limited and decompressed, or discarded if no route wants it,
 * and where a request that is slow to arrive is given up. */
#pragma once

#include "net/connection.h"

/* The context of its listener is a struct http_site (routes.h). */
extern const struct protocol http_protocol;
