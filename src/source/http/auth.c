#include "source/http/auth.h"

#include <limits.h>
#include <unistd.h>

#include "net/tokens.h"
#include "source/http/credential.h"
#include "source/http/host.h"
#include "util/text.h"

bool addressee_exists(struct addressee addressee, const struct config *config)
{
    if (addressee.kind == ADDRESSEE_BY_PATH)
        return addressee_find_route(config, addressee.text) != NULL;
    return addressee.kind == ADDRESSEE_BY_NAME && config_find_stream(config, addressee.text);
}

const struct sender_route *addressee_find_route(const struct config *config, struct slice path)
{
    const struct sender_route *route = NULL;
    for (size_t i = 0; !route && i < config->stream_count; i++)
        route = access_find_route(&config->streams[i]->access, path);
    return route;
}

static bool refuse_origin(struct exchange *exchange, struct slice origin, const char *advice)
{
    exchange->origin_size = 0;
    return exchange_fail(exchange, 403, "requests from the origin \"%s\" are not allowed%s",
                         text_excerpt(origin).text, advice);
}

static bool refuse_unlisted(struct exchange *exchange, struct slice origin)
{
    return refuse_origin(exchange, origin, "; it is not in the stream's `origins`");
}

static bool refuse_token(struct exchange *exchange, struct slice token, const char *list)
{
    if (token.size > 0)
        return exchange_fail(exchange, 401, "the token is not in %s", list);
    return exchange_fail(
        exchange, 401,
        "send one of %s: as a Bearer token, as the Basic user name, or as ?token=", list);
}

static bool allows_origin(const struct config *config, struct addressee addressee,
                          struct slice origin)
{
    bool any_will_do = !addressee_exists(addressee, config);
    if (addressee.kind == ADDRESSEE_BY_NAME && !any_will_do)
        return cors_allows(&config_find_stream(config, addressee.text)->access.origins, origin);
    for (size_t i = 0; i < config->stream_count; i++) {
        const struct access *access = &config->streams[i]->access;
        if ((any_will_do || access_find_route(access, addressee.text)) &&
            cors_allows(&access->origins, origin))
            return true;
    }
    return false;
}

bool auth_check_origin(struct exchange *exchange, const struct http_request *request,
                       struct addressee addressee)
{
    struct slice origin = request->head->origin;
    if (!origin.data)
        return true;
    if (!allows_origin(exchange->decoders->config, addressee, origin))
        return refuse_unlisted(exchange, origin);
    slice_put(exchange->origin, origin);
    exchange->origin_size = origin.size;
    return true;
}

/* Asks every addressed stream, so that the time taken does not tell which one it was. */
static const struct stream *find_by_token(const struct config *config, struct addressee addressee,
                                          struct slice token)
{
    if (addressee.kind == ADDRESSEE_BY_NAME) {
        const struct stream *named = config_find_stream(config, addressee.text);
        return named && tokens_admit(&named->access.tokens, token) ? named : NULL;
    }
    assert(addressee.kind == ADDRESSEE_BY_PATH);
    const struct stream *found = NULL;
    for (size_t i = 0; i < config->stream_count; i++) {
        const struct access *access = &config->streams[i]->access;
        if (access_find_route(access, addressee.text) && tokens_admit(&access->tokens, token))
            found = config->streams[i];
    }
    return found;
}

/* The token at `token_at`. `text` is the query of a pixel, and else the body. */
static struct slice read_token_at(struct exchange *exchange, struct credential *room,
                                  const struct sender_route *route, struct slice text)
{
    return route->is_pixel ? credential_read_parameter(room, text, route->token_at)
                           : credential_read_field(room, text, route->token_at,
                                                   &exchange->connection.reservation);
}

/* Like find_by_token(), but each stream says where its token is. */
static const struct stream *find_by_token_at(struct exchange *exchange, struct slice path,
                                             struct slice text, struct slice *token,
                                             struct credential *room)
{
    const struct config *config = exchange->decoders->config;
    const struct stream *found = NULL;
    const char *read_at = "";
    for (size_t i = 0; i < config->stream_count; i++) {
        const struct stream *stream = config->streams[i];
        const struct sender_route *route = access_find_route(&stream->access, path);
        if (!route || !route->token_at)
            continue;
        if (strcmp(route->token_at, read_at) != 0)
            *token = read_token_at(exchange, room, route, text);
        read_at = route->token_at;
        if (tokens_admit(&stream->access.tokens, *token))
            found = stream;
    }
    return found;
}

static const struct sender_route *find_route_with_token_at(const struct config *config,
                                                           struct slice path)
{
    for (size_t i = 0; i < config->stream_count; i++) {
        const struct sender_route *route = access_find_route(&config->streams[i]->access, path);
        if (route && route->token_at)
            return route;
    }
    return NULL;
}

static bool admit(struct exchange *exchange, const struct stream *stream,
                  struct addressee addressee)
{
    /* The origin may have been allowed for the sake of another stream with the same path. */
    struct slice origin = slice_of(exchange->origin, exchange->origin_size);
    if (origin.size > 0 && !cors_allows(&stream->access.origins, origin))
        return refuse_unlisted(exchange, origin);
    struct event_request *events = &exchange->events;
    events->stream_decoders = decoder_set_find(exchange->decoders, slice_of_text(stream->name));
    events->route = addressee.kind == ADDRESSEE_BY_PATH
                        ? access_find_route(&stream->access, addressee.text)
                        : NULL;
    return true;
}

static bool check_token_at(struct exchange *exchange, const struct sender_route *route,
                           struct slice text)
{
    struct addressee addressee = {ADDRESSEE_BY_PATH, slice_of_text(route->path)};
    struct credential room;
    struct slice token = {0};
    const struct stream *stream = find_by_token_at(exchange, addressee.text, text, &token, &room);
    if (stream)
        return admit(exchange, stream, addressee);
    if (token.size > 0 || exchange->events.had_token)
        return exchange_fail(exchange, 401, "the token is not in the stream's `tokens`");
    return exchange_fail(exchange, 401,
                         "send one of the stream's `tokens`: as the %s \"%s\"%s, as a Bearer "
                         "token, as the Basic user name, or as ?token=",
                         route->is_pixel ? "parameter" : "field",
                         text_excerpt(slice_of_text(route->token_at)).text,
                         route->is_pixel ? "" : " of a body that is one JSON object");
}

bool auth_check_sender(struct exchange *exchange, const struct http_request *request,
                       struct addressee addressee)
{
    const struct config *config = exchange->decoders->config;
    struct credential credential;
    struct slice token =
        credential_read(&credential, request->head->authorization, request->url.query);
    const struct stream *stream = find_by_token(config, addressee, token);
    if (stream)
        return admit(exchange, stream, addressee);
    const struct sender_route *route = addressee.kind == ADDRESSEE_BY_PATH
                                           ? find_route_with_token_at(config, addressee.text)
                                           : NULL;
    if (!route)
        return refuse_token(exchange, token, "the stream's `tokens`");
    exchange->events.stream_decoders = NULL;
    exchange->events.route = route;
    exchange->events.had_token = token.size > 0;
    return !route->is_pixel || check_token_at(exchange, route, request->url.query);
}

bool auth_check_body(struct exchange *exchange, struct slice body)
{
    const struct event_request *events = &exchange->events;
    if (!events->stream_decoders && !check_token_at(exchange, events->route, body))
        return false;
    /* Beside `events_at`, the token is in no event. */
    if (events->route->token_at && !events->route->events_at)
        credential_hide_field(body, events->route->token_at, &exchange->connection.reservation);
    return true;
}

bool auth_check_reader(struct exchange *exchange, const struct http_request *request,
                       struct addressee addressee)
{
    struct stream_decoders *of_stream = decoder_set_find(exchange->decoders, addressee.text);
    const struct stream *stream = of_stream->stream;
    if (stream->live_steps == 0)
        return exchange_fail(
            exchange, 404, "stream %s has no `live`, so its sessions cannot be read", stream->name);
    struct credential credential;
    struct slice token =
        credential_read(&credential, request->head->authorization, request->url.query);
    assert(stream->access.read_tokens.count > 0);
    if (!tokens_admit(&stream->access.read_tokens, token))
        return refuse_token(exchange, token, "the stream's `live.tokens`");
    exchange->events.stream_decoders = of_stream;
    return true;
}

/* Any web page can make its visitor's browser post to loopback. */
bool auth_check_admin_origin(struct exchange *exchange, const struct http_request *request)
{
    const struct http_head *head = request->head;
    return !head->origin.data || head->method != HTTP_POST ||
           refuse_origin(exchange, head->origin, "");
}

/* A web page can point its own name at loopback, and the browser then lets it read the replies. */
bool auth_check_admin_host(struct exchange *exchange, const struct http_request *request)
{
    struct slice host = request->head->host;
    if (!host.data || exchange->decoders->config->admin_tokens.count > 0)
        return true;
    char own_name[HOST_NAME_MAX + 1] = "";
    gethostname(own_name, sizeof own_name);
    if (host_is_local(host, own_name))
        return true;
    return exchange_fail(
        exchange, 403,
        "the Host \"%s\" is not an IP address, localhost or this machine's name; setting "
        "`admin_tokens` lifts this rule",
        text_excerpt(host).text);
}

bool auth_check_admin_token(struct exchange *exchange, const struct http_request *request)
{
    struct credential credential;
    struct slice token =
        credential_read(&credential, request->head->authorization, request->url.query);
    return tokens_admit(&exchange->decoders->config->admin_tokens, token) ||
           refuse_token(exchange, token, "the `admin_tokens`");
}
