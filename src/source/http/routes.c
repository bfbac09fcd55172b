#include "source/http/routes.h"

#include "source/http/auth.h"
#include "source/http/route_audio.h"
#include "source/http/route_events.h"
#include "source/http/route_live.h"
#include "source/http/route_pixel.h"

static const struct route event_routes[] = {
    {"/v1/streams/*/events", HTTP_POST, SITE_EVENTS, route_events, FOR_SENDERS},
    {"/v1/streams/*/sessions/*/events", HTTP_POST, SITE_EVENTS, route_session_events, FOR_SENDERS},
    {"/v1/streams/*/sessions/*/audio", HTTP_POST, SITE_EVENTS, route_session_audio, FOR_SENDERS},
    {"/v1/streams/*/sessions/*/close", HTTP_POST, SITE_EVENTS, route_session_close, FOR_SENDERS},
    {"/v1/streams/*/sessions/*", HTTP_GET, SITE_EVENTS | SITE_ADMIN, route_session_read,
     FOR_READERS},
    {"/v1/streams/*/sessions/*/snapshot", HTTP_POST, SITE_EVENTS, route_session_snapshot,
     FOR_READERS},
    {0},
};

/* These stand for every path in the streams' `routes`. */
static const struct route configured = {NULL, HTTP_POST, SITE_EVENTS, route_events, FOR_SENDERS};
static const struct route pixel = {NULL, HTTP_GET, SITE_EVENTS, route_pixel, FOR_SENDERS};

static bool is_for_one_stream(const struct route *route)
{
    return route->audience == FOR_SENDERS || route->audience == FOR_READERS;
}

static const struct route *match(const struct route *table, struct http_request *request)
{
    for (const struct route *route = table; route->pattern; route++)
        if (url_match(request->url.path, route->pattern, request->captures))
            return route;
    return NULL;
}

/* A configured path may be one that means something else on listen.admin. */
static const struct route *find_route(const struct config *config, const struct http_site *site,
                                      struct http_request *request, struct addressee *addressee)
{
    const struct route *route = match(event_routes, request);
    if (!route)
        route = match(site->more_routes, request);
    if (route && is_for_one_stream(route))
        *addressee = (struct addressee){ADDRESSEE_BY_NAME, request->captures[0]};
    if (route && route->sites & site->kind)
        return route;
    const struct sender_route *of_stream = addressee_find_route(config, request->url.path);
    if (!of_stream)
        return route;
    *addressee = (struct addressee){ADDRESSEE_BY_PATH, request->url.path};
    return of_stream->is_pixel ? &pixel : &configured;
}

/* Replies, unless there is such a route here, and such a stream. */
static bool check_route(struct exchange *exchange, enum site site,
                        const struct http_request *request, const struct route *route,
                        struct addressee addressee)
{
    const struct config *config = exchange->decoders->config;
    llhttp_method_t method = request->head->method;
    if (!route || (site == SITE_EVENTS && slice_is(request->url.path, "/")))
        return exchange_fail(
            exchange, 404, "there is no route \"%s\"%s", url_excerpt(request->url.path).text,
            site == SITE_EVENTS ? "; events go to /v1/streams/{stream}/events" : "");
    if (!(route->sites & site))
        return exchange_fail(exchange, 404, "this route is served at the address in listen.%s",
                             site == SITE_EVENTS ? "admin" : "http");
    bool is_guarded = route->audience == FOR_OPERATORS || route->audience == FOR_READERS;
    if (site == SITE_ADMIN && is_guarded && !config->admin.is_loopback &&
        config->admin_tokens.count == 0)
        return exchange_fail(
            exchange, 404,
            "beyond loopback, listen.admin serves only health and metrics, unless there "
            "are admin_tokens");
    if (route->method != (method == HTTP_HEAD ? HTTP_GET : method))
        return exchange_fail_method(exchange, route->method == HTTP_POST);
    if (is_for_one_stream(route) && !addressee_exists(addressee, config))
        return exchange_fail(exchange, 404, "there is no stream \"%s\"",
                             url_excerpt(addressee.text).text);
    return true;
}

static bool check_audience(struct exchange *exchange, const struct http_request *request,
                           const struct route *route, struct addressee addressee)
{
    if (route->audience == FOR_SENDERS)
        return auth_check_sender(exchange, request, addressee);
    if (route->audience == FOR_READERS)
        return auth_check_reader(exchange, request, addressee);
    if (route->audience == FOR_OPERATORS && route->method == HTTP_GET &&
        !auth_check_admin_host(exchange, request))
        return false;
    return route->audience == FOR_ANYONE || auth_check_admin_token(exchange, request);
}

/* Allows any path, so that the page can read why the request itself fails. */
static void answer_preflight(struct exchange *exchange, const struct http_head *head)
{
    struct buffer headers = {0};
    cors_add_preflight_headers(&headers, head->preflight_names);
    exchange_reply_body(exchange);
    exchange_reply(exchange, 200, buffer_text(&headers));
    buffer_free(&headers);
}

void routes_dispatch(struct exchange *exchange, const struct http_site *site,
                     const struct http_head *head)
{
    struct http_request request = {.head = head, .url = url_split(head->target)};
    struct addressee addressee = {.kind = ADDRESSEE_NONE};
    const struct route *route = find_route(exchange->decoders->config, site, &request, &addressee);
    exchange->is_private = route && route->audience == FOR_READERS;

    if (!(site->kind == SITE_EVENTS ? auth_check_origin(exchange, &request, addressee)
                                    : auth_check_admin_origin(exchange, &request)))
        return;
    if (head->method == HTTP_OPTIONS && exchange->origin_size > 0)
        answer_preflight(exchange, head);
    else if (check_route(exchange, site->kind, &request, route, addressee) &&
             check_audience(exchange, &request, route, addressee))
        route->handle(exchange, &request);
}
