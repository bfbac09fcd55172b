/* CORS: which web pages may send, and the headers that tell their browsers so. Pure.
 *
 * An origin is echoed, with credentials allowed, even where the config says "*": sendBeacon and
 * some trackers always ask for credentials, and seqd reads no cookies that this could expose. */
#pragma once

#include "schema/access.h"
#include "util/buffer.h"

/* A host name at its longest, with a scheme and a port. */
#define CORS_ORIGIN_MAX 300

/* If so, `origin` is fit for a header and has 1 to CORS_ORIGIN_MAX bytes. */
bool cors_allows(const struct names *origins, struct slice origin);

/* For every reply to an allowed origin. */
void cors_add_headers(struct buffer *to, struct slice origin);
/* For the reply to a preflight, besides those. `names` is its Access-Control-Request-Headers. */
void cors_add_preflight_headers(struct buffer *to, struct slice names);
