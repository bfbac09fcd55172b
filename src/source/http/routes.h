/* Routes: which request goes to which handler, and who may ask. */
#pragma once

#include "source/http/exchange.h"

/* The listener that a request came to. */
enum site {
    SITE_EVENTS = 1,
    SITE_ADMIN = 2,
};

enum audience {
    FOR_SENDERS,   /* those of one stream, which the first capture names */
    FOR_READERS,   /* likewise, by its `live.tokens` */
    FOR_OPERATORS, /* by `admin_tokens`; without any, only on loopback */
    FOR_MONITORS,  /* by `admin_tokens`, if there are any */
    FOR_ANYONE,
};

struct route {
    const char *pattern;
    llhttp_method_t method; /* GET includes HEAD */
    unsigned sites;
    void (*handle)(struct exchange *exchange, const struct http_request *request);
    enum audience audience;
};

/* What an HTTP listener serves. Every listener is given the same routes, so that it can tell a
 * request that came to the wrong one where to go. */
struct http_site {
    enum site kind;
    const struct route *more_routes; /* beside those for events; the last has no pattern */
};

/* Calls the handler for this head, or replies that there is none or that the sender may not use it.
 * Every request is authorized here, so handlers check neither token nor origin. */
void routes_dispatch(struct exchange *exchange, const struct http_site *site,
                     const struct http_head *head);
