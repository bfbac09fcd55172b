#include "net/routes.h"

#include "net/route_admin.h"
#include "net/route_events.h"
#include "util/text.h"

struct route {
    const char *pattern;
    llhttp_method_t method; /* GET includes HEAD */
    unsigned sites;
    void (*handle)(struct exchange *exchange, const struct request *request);
    bool needs_loopback;
};

static const struct route routes[] = {
    {"/v1/streams/*/events", HTTP_POST, SITE_EVENTS, route_events, false},
    {"/v1/streams/*/sessions/*/events", HTTP_POST, SITE_EVENTS, route_session_events, false},
    {"/v1/streams/*/sessions/*/close", HTTP_POST, SITE_EVENTS, route_session_close, false},
    {"/healthz", HTTP_GET, SITE_EVENTS | SITE_ADMIN, route_health, false},
    {"/readyz", HTTP_GET, SITE_EVENTS | SITE_ADMIN, route_readiness, false},
    {"/metrics", HTTP_GET, SITE_ADMIN, route_metrics, false},
    {"/v1/flush", HTTP_POST, SITE_ADMIN, route_flush, true},
};

static const struct route *find_route(struct request *request)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (url_match(request->url.path, routes[i].pattern, request->captures))
            return &routes[i];
    return NULL;
}

static bool takes_method(const struct route *route, llhttp_method_t method)
{
    return route->method == (method == HTTP_HEAD ? HTTP_GET : method);
}

void routes_dispatch(struct exchange *exchange, enum site site, const struct http_head *head)
{
    struct request request = {.head = head, .url = url_split(head->target)};
    const struct route *route = find_route(&request);

    /* Any web page can make its visitor's browser post to loopback. */
    if (head->origin.data && (site == SITE_EVENTS || head->method == HTTP_POST))
        exchange_fail(exchange, 403, "requests from the origin \"%s\" are not allowed",
                      text_excerpt(head->origin).text);
    else if (!route)
        exchange_fail(exchange, 404, "there is no route \"%s\"%s",
                      text_excerpt(request.url.path).text,
                      site == SITE_EVENTS ? "; events go to /v1/streams/{stream}/events" : "");
    else if (!(route->sites & site))
        exchange_fail(exchange, 404, "this route is served at the address in listen.%s",
                      site == SITE_EVENTS ? "admin" : "http");
    else if (route->needs_loopback && !exchange->catalog->config->admin.is_loopback)
        exchange_fail(exchange, 404,
                      "beyond loopback, listen.admin serves only health and metrics");
    else if (!takes_method(route, head->method))
        exchange_fail_method(exchange, route->method == HTTP_POST);
    else
        route->handle(exchange, &request);
}
