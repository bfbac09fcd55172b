/* Routes: which request goes to which handler, and who may ask. */
#pragma once

#include "source/http/exchange.h"

/* The listener that a request came to. */
enum site {
    SITE_EVENTS = 1,
    SITE_ADMIN = 2,
};

/* Calls the handler for this head, or replies that there is none or that the sender may not. Every
 * request passes the guard here, so handlers check neither token nor origin. */
void routes_dispatch(struct exchange *exchange, enum site site, const struct http_head *head);
