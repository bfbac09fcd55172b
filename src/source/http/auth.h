/* Authorization: who may send a request. It uses only the head, so a sender that is refused costs
 * no memory. Each function replies if it refuses, and no reply repeats a token. */
#pragma once

#include "source/http/exchange.h"

/* Which streams a request could be for. */
struct addressee {
    enum {
        ADDRESSEE_NONE,
        ADDRESSEE_BY_NAME,
        ADDRESSEE_BY_PATH, /* of `routes`: several streams may share it, and the token decides */
    } kind;
    struct slice text;
};

bool addressee_exists(struct addressee addressee, const struct config *config);

/* Allows a request with no Origin, or with one that an addressed stream lists (any stream, if none
 * is addressed). From then on, the reply will carry CORS headers. */
bool auth_check_origin(struct exchange *exchange, const struct http_request *request,
                       struct addressee addressee);
/* Finds the stream that takes this token and this origin, and sets
 * `exchange->events.stream_decoders`. The addressee must exist. */
bool auth_check_sender(struct exchange *exchange, const struct http_request *request,
                       struct addressee addressee);

bool auth_check_admin_origin(struct exchange *exchange, const struct http_request *request);
/* Without `admin_tokens`, allows only a request that names this machine as its Host, or none. */
bool auth_check_admin_host(struct exchange *exchange, const struct http_request *request);
bool auth_check_admin_token(struct exchange *exchange, const struct http_request *request);
