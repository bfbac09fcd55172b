#include "source/http/routes.h"

#include "admin/routes.h"
#include "source/http/auth.h"
#include "source/http/route_audio.h"
#include "source/http/route_events.h"

enum audience {
    FOR_SENDERS,   /* those of one stream, which the first capture names */
    FOR_OPERATORS, /* by `admin_tokens`; without any, only on loopback */
    FOR_MONITORS,  /* by `admin_tokens`, if there are any */
    FOR_ANYONE,
};

struct route {
    const char *pattern;
    llhttp_method_t method; /* GET includes HEAD */
    unsigned sites;
    void (*handle)(struct exchange *exchange, const struct request *request);
    enum audience audience;
};

static const struct route routes[] = {
    {"/v1/streams/*/events", HTTP_POST, SITE_EVENTS, route_events, FOR_SENDERS},
    {"/v1/streams/*/sessions/*/events", HTTP_POST, SITE_EVENTS, route_session_events, FOR_SENDERS},
    {"/v1/streams/*/sessions/*/audio", HTTP_POST, SITE_EVENTS, route_session_audio, FOR_SENDERS},
    {"/v1/streams/*/sessions/*/close", HTTP_POST, SITE_EVENTS, route_session_close, FOR_SENDERS},
    {"/healthz", HTTP_GET, SITE_EVENTS | SITE_ADMIN, route_health, FOR_ANYONE},
    {"/readyz", HTTP_GET, SITE_EVENTS | SITE_ADMIN, route_readiness, FOR_ANYONE},
    {"/metrics", HTTP_GET, SITE_ADMIN, route_metrics, FOR_MONITORS},
    {"/", HTTP_GET, SITE_ADMIN, route_page, FOR_OPERATORS},
    {"/v1/status", HTTP_GET, SITE_ADMIN, route_status, FOR_OPERATORS},
    {"/v1/flush", HTTP_POST, SITE_ADMIN, route_flush, FOR_OPERATORS},
};

/* Stands for every path in the streams' `routes`. */
static const struct route configured = {NULL, HTTP_POST, SITE_EVENTS, route_events, FOR_SENDERS};

/* A configured path may be one that means something else on listen.admin. */
static const struct route *find_route(const struct config *config, enum site site,
                                      struct request *request, struct addressee *addressee)
{
    const struct route *route = NULL;
    for (size_t i = 0; !route && i < COUNT_OF(routes); i++)
        if (url_match(request->url.path, routes[i].pattern, request->captures))
            route = &routes[i];
    if (route && route->audience == FOR_SENDERS)
        *addressee = (struct addressee){ADDRESSEE_BY_NAME, request->captures[0]};
    struct addressee by_path = {ADDRESSEE_BY_PATH, request->url.path};
    if ((route && route->sites & site) || !addressee_exists(by_path, config))
        return route;
    *addressee = by_path;
    return &configured;
}

static bool takes_method(const struct route *route, llhttp_method_t method)
{
    return route->method == (method == HTTP_HEAD ? HTTP_GET : method);
}

/* Replies, unless there is such a route here, and such a stream. */
static bool check_route(struct exchange *exchange, enum site site, const struct request *request,
                        const struct route *route, struct addressee addressee)
{
    const struct config *config = exchange->decoders->config;
    if (!route || (site == SITE_EVENTS && route->handle == route_page))
        exchange_fail(exchange, 404, "there is no route \"%s\"%s",
                      url_excerpt(request->url.path).text,
                      site == SITE_EVENTS ? "; events go to /v1/streams/{stream}/events" : "");
    else if (!(route->sites & site))
        exchange_fail(exchange, 404, "this route is served at the address in listen.%s",
                      site == SITE_EVENTS ? "admin" : "http");
    else if (route->audience == FOR_OPERATORS && !config->admin.is_loopback &&
             config->admin_tokens.count == 0)
        exchange_fail(exchange, 404,
                      "beyond loopback, listen.admin serves only health and metrics, unless there "
                      "are admin_tokens");
    else if (!takes_method(route, request->head->method))
        exchange_fail_method(exchange, route->method == HTTP_POST);
    else if (route->audience == FOR_SENDERS && !addressee_exists(addressee, config))
        exchange_fail(exchange, 404, "there is no stream \"%s\"", url_excerpt(addressee.text).text);
    else
        return true;
    return false;
}

static bool check_audience(struct exchange *exchange, const struct request *request,
                           const struct route *route, struct addressee addressee)
{
    if (route->audience == FOR_SENDERS)
        return auth_check_sender(exchange, request, addressee);
    if (route->audience == FOR_OPERATORS && route->method == HTTP_GET &&
        !auth_check_admin_host(exchange, request))
        return false;
    return route->audience == FOR_ANYONE || auth_check_admin_token(exchange, request);
}

/* Says yes for any path, so that the page gets to read why the request itself fails. */
static void answer_preflight(struct exchange *exchange, const struct http_head *head)
{
    struct buffer headers = {0};
    cors_add_preflight_headers(&headers, head->preflight_names);
    exchange_reply_body(exchange);
    exchange_reply(exchange, 200, buffer_text(&headers));
    buffer_free(&headers);
}

void routes_dispatch(struct exchange *exchange, enum site site, const struct http_head *head)
{
    struct request request = {.head = head, .url = url_split(head->target)};
    struct addressee addressee = {.kind = ADDRESSEE_NONE};
    const struct route *route = find_route(exchange->decoders->config, site, &request, &addressee);

    if (!(site == SITE_EVENTS ? auth_check_origin(exchange, &request, addressee)
                              : auth_check_admin_origin(exchange, &request)))
        return;
    if (head->method == HTTP_OPTIONS && exchange->origin_size > 0)
        answer_preflight(exchange, head);
    else if (check_route(exchange, site, &request, route, addressee) &&
             check_audience(exchange, &request, route, addressee))
        route->handle(exchange, &request);
}
