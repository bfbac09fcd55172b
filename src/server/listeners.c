#include "server/listeners.h"

#include "admin/routes.h"
#include "admin/waiting.h"
#include "source/http/http.h"
#include "source/lines/lines.h"
#include "source/mqtt/mqtt.h"
#include "source/tcp/tcp.h"
#include "util/alloc.h"

static const struct http_site events_site = {SITE_EVENTS, admin_routes};
static const struct http_site admin_site = {SITE_ADMIN, admin_routes};

static bool bind_lines(struct net *net, const struct stream *stream, struct error *error)
{
    char *name = alloc_format("lines_%s", stream->name);
    char *key = alloc_format("streams.%s.lines", stream->name);
    struct net_listener lines = {name, key, &stream->access.lines, &lines_protocol,
                                 .context = stream->name};
    bool is_bound = net_listen(net, &lines, error);
    free(name);
    free(key);
    return is_bound;
}

bool listeners_bind(struct net *net, const struct config *config, struct mqtt_listener *mqtt,
                    struct error *error)
{
    const struct net_listener fixed[] = {
        {"http", "listen.http", &config->http, &http_protocol, &events_site, .uses_tls = true},
        {"tcp", "listen.tcp", &config->tcp, &tcp_protocol, .uses_tls = true},
        {"mqtt", "listen.mqtt", &config->mqtt, &mqtt_protocol, mqtt, .uses_tls = true},
        {"admin", "listen.admin", &config->admin, &http_protocol, &admin_site,
         .operators_max = ADMIN_CONNECTIONS_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (!net_listen(net, &fixed[i], error))
            return false;
    for (size_t i = 0; i < config->stream_count; i++)
        if (!bind_lines(net, config->streams[i], error))
            return false;
    return true;
}
