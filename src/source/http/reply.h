/* Parts of HTTP replies that need no request: the Date header, and whole replies for a peer that is
 * refused before its request is read. */
#pragma once

#include <time.h>

#include "util/buffer.h"

#define CONTENT_JSON "Content-Type: application/json\r\n"

/* The Date header, which is formatted at most once a second. It starts zeroed. */
struct http_date {
    time_t second;
    char header[sizeof "Date: Thu, 01 Jan 1970 00:00:00 GMT\r\n"];
};

void http_add_date(struct buffer *to, struct http_date *date);

/* Adds the body {"error": message}. */
void http_add_error(struct buffer *to, const char *message);

/* Adds a reply with that body, which ends its connection. `status` is the code and its phrase.
 * Each of the `headers` ends with CR LF. */
void http_add_refusal(struct buffer *to, const char *status, const char *headers,
                      const char *message);
/* The refusal for a peer that sends plain HTTP to a TLS port. */
void http_add_tls_required(struct buffer *to);
