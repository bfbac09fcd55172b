/* Authorization: who may send a request. Each function replies if it refuses, and no reply repeats
 * a token.
 *
 * The head decides, so a sender that is refused costs no memory. The exception is a route with
 * `token_at`: its body is collected within the usual limits, and nothing but the token is read from
 * it until that has passed. */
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
/* The route of any stream that has this path, or NULL. */
const struct sender_route *addressee_find_route(const struct config *config, struct slice path);

/* Allows a request with no Origin, or with one that an addressed stream lists (any stream, if none
 * is addressed). From then on, the reply will carry CORS headers. */
bool auth_check_origin(struct exchange *exchange, const struct http_request *request,
                       struct addressee addressee);
/* Finds the stream that takes this token and this origin, and sets `stream_decoders` and `route`
 * in `exchange->events`. The addressee must exist. If the token may yet come in the body, it
 * succeeds with no `stream_decoders`. */
bool auth_check_sender(struct exchange *exchange, const struct http_request *request,
                       struct addressee addressee);
/* Completes that, for a body that came to a path of `routes`. It overwrites the token in the body
 * with asterisks, so that no later stage can store or show it, however it was escaped. */
bool auth_check_body(struct exchange *exchange, struct slice body);

/* Sets `stream_decoders` if the stream, which must exist, has `live` and takes this token for it.
 */
bool auth_check_reader(struct exchange *exchange, const struct http_request *request,
                       struct addressee addressee);

bool auth_check_admin_origin(struct exchange *exchange, const struct http_request *request);
/* Without `admin_tokens`, allows only a request that names this machine as its Host, or none. */
bool auth_check_admin_host(struct exchange *exchange, const struct http_request *request);
bool auth_check_admin_token(struct exchange *exchange, const struct http_request *request);
