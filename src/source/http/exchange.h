/* An exchange: the request that an HTTP connection is serving, and the ways to reply to it.
 *
 * A route sees the head first. It then replies, or submits and replies with the outcome, or sets
 * `take_body` and does one of those once the body is there. */
#pragma once

#include "entry/entry.h"
#include "net/connection_request.h"
#include "source/http/cors.h"
#include "source/http/csv_label.h"
#include "source/http/parser.h"
#include "source/http/reply.h"
#include "source/http/url.h"
#include "util/decompress.h"

/* What a route is told. Its slices last only for the call. */
struct http_request {
    const struct http_head *head;
    struct url url;
    struct slice captures[URL_CAPTURES_MAX];
};

/* What the routes that take events keep between the head and the body. */
struct event_request {
    /* NULL while the token is still to come in the body. */
    struct stream_decoders *stream_decoders;
    /* The stream's, if the path is one of `routes`. While the token is still to come, it is that of
     * any stream with this path. */
    const struct sender_route *route;
    enum csv_label csv_label;
    bool had_token; /* in the head, and it was wrong; set while the token is still to come */
    bool is_atomic;
    size_t errors_max;
    bool closes;
    bool has_idempotency_key;
    struct id idempotency_key; /* its hash, since the header does not outlast the head */
    size_t key_size;           /* 0 if events carry their own */
    uint8_t key[STREAM_KEY_MAX];

    /* What the audio and pixel routes keep of the head. The connection's reservation pays. */
    struct buffer notes;
    bool ends; /* of the audio route */
};

struct exchange {
    struct connection connection;
    struct decoder_set *decoders; /* held from the head to the reply, and else NULL */
    bool is_senders;              /* it came to listen.http */
    bool is_probe;                /* so an error is no failure */
    bool is_private;              /* no reply may be cached */
    bool omits_body;              /* the method is HEAD */
    bool is_http_1_0;
    bool keeps_alive;
    struct http_date date;
    size_t origin_size; /* 0 unless the request comes from a web page that is allowed */
    uint8_t origin[CORS_ORIGIN_MAX];

    /* The body comes decompressed, lasts for the call, and is followed by BUFFER_PADDING bytes. */
    void (*take_body)(struct exchange *exchange, struct slice body);
    bool takes_samples; /* so the body may start with any bytes */
    struct connection_request request;
    struct event_request events; /* an erase keeps its stream here too */
    uint64_t erased_before;      /* the stream's count of sessions when an erase was submitted */
};

/* Returns an empty buffer in which to put the body of the next reply. */
struct buffer *exchange_reply_body(struct exchange *exchange);
/* Sends that body. Each of the `headers` ends with CR LF. */
void exchange_reply(struct exchange *exchange, int status, const char *headers);

/* These reply {"error": "..."}. Like error_set(), they return false. */
bool exchange_fail(struct exchange *exchange, int status, const char *format, ...)
    PRINTF_LIKE(3, 4);
bool exchange_fail_method(struct exchange *exchange, bool wants_post);
/* After the connection's reservation was refused. */
bool exchange_fail_memory(struct exchange *exchange);

/* Replies 503, if the intake is refusing events. */
bool exchange_check_intake(struct exchange *exchange);
/* For a submission that was not stored: replies 503 or 413, or closes the connection if the outcome
 * is unknown. */
void exchange_fail_outcome(struct exchange *exchange);

/* Frees what the request holds, without a reply. */
void exchange_release(struct exchange *exchange);

/* buffer_format() would cost more than the rest of a reply. */
void reply_add_number(struct buffer *to, uint64_t number);
