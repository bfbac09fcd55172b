/* The HTTP/1 request parser: bytes in; a head, pieces of body and an end out, for each request.
 *
 * It knows no socket, allocates nothing and copies nothing. A head is left in the input until all
 * of it is there, so the caller offers those bytes again with more behind them. It is stricter
 * than llhttp 8.1 wherever a proxy in front might read the same bytes as different requests. */
#pragma once

#include <llhttp.h>

#include "util/macros.h"
#include "util/slice.h"

#define HTTP_HEAD_MAX (16 * KIB)

/* The slices point into the input. The `data` of a header that is absent is NULL. */
struct http_head {
    llhttp_method_t method;
    struct slice target;
    bool is_http_1_0;
    bool keeps_alive;
    bool expects_continue;
    bool is_chunked;
    uint64_t content_length; /* 0 if chunked */
    struct slice accept;
    struct slice content_encoding;
    struct slice content_type;
    struct slice idempotency_key;
    struct slice authorization;
    struct slice host;
    struct slice origin;
    struct slice preflight_names; /* Access-Control-Request-Headers */
};

enum http_step {
    HTTP_STEP_MORE,  /* nothing further can be made of this input */
    HTTP_STEP_HEAD,  /* see `head` */
    HTTP_STEP_BODY,  /* see `piece`, which is not empty and points into the input */
    HTTP_STEP_END,   /* the next request may follow */
    HTTP_STEP_ERROR, /* see `error_status` and `error_reason`; final */
};

/* A zeroed struct is a new parser. */
struct http_parser {
    struct http_head head;
    struct slice piece;
    int error_status;
    const char *error_reason; /* static text */

    /* The rest is private. */
    enum {
        PARSER_IN_HEAD,
        PARSER_IN_BODY,
        PARSER_IN_CHUNKS,
    } state;
    llhttp_t llhttp;
    size_t checked;     /* bytes of the head, or of the framing since the last piece */
    uint8_t last_byte;  /* of that framing */
    uint64_t remaining; /* of the body */
    struct slice name;  /* of the header being read */
};

/* Takes the bytes of the next step off the front of `input`. */
enum http_step http_parser_next(struct http_parser *parser, struct slice *input);
