#include "admin/routes.h"

#include "admin/erase.h"
#include "admin/status.h"
#include "admin/waiting.h"
#include "entry/entry.h"

/* The page loads nothing but its data, cannot turn text into markup, and may have a token in its
 * URL. */
#define PAGE_HEADERS                                                                               \
    "Content-Type: text/html; charset=utf-8\r\n"                                                   \
    "Content-Security-Policy: default-src 'none'; script-src 'unsafe-inline'; style-src "          \
    "'unsafe-inline'; connect-src 'self'; img-src data:; frame-ancestors 'none'; "                 \
    "form-action 'none'; require-trusted-types-for 'script'\r\n"                                   \
    "Referrer-Policy: no-referrer\r\n"

static void reply_status(struct exchange *exchange, const char *status)
{
    buffer_format(exchange_reply_body(exchange), "{\"status\": \"%s\"}\n", status);
    exchange_reply(exchange, 200, CONTENT_JSON);
}

static void route_health(struct exchange *exchange, const struct http_request *request)
{
    (void)request;
    reply_status(exchange, "alive");
}

static void route_readiness(struct exchange *exchange, const struct http_request *request)
{
    (void)request;
    exchange->is_probe = true;
    if (exchange_check_intake(exchange))
        reply_status(exchange, "ready");
}

static struct metrics *current_metrics(const struct exchange *exchange)
{
    struct metrics *metrics = exchange->decoders->metrics;
    metrics->request_memory_bytes = atomic_load(&exchange->connection.worker->budget->used);
    return metrics;
}

static void route_metrics(struct exchange *exchange, const struct http_request *request)
{
    (void)request;
    metrics_expose(current_metrics(exchange), exchange_reply_body(exchange));
    exchange_reply(exchange, 200, "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\n");
}

static void route_status(struct exchange *exchange, const struct http_request *request)
{
    (void)request;
    struct intake *intake = exchange->connection.worker->intake;
    status_describe(exchange->decoders->config, current_metrics(exchange), intake->refusal(intake),
                    exchange_reply_body(exchange));
    exchange_reply(exchange, 200,
                   CONTENT_JSON "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n");
}

static void route_page(struct exchange *exchange, const struct http_request *request)
{
    (void)request;
    buffer_add_text(exchange_reply_body(exchange), status_page);
    exchange_reply(exchange, 200, PAGE_HEADERS);
}

static void answer_flush(struct connection_request *request)
{
    struct exchange *exchange = CONTAINER_OF(request, struct exchange, request);
    if (waiting_end(exchange))
        reply_status(exchange, "flushed");
}

struct flush_options {
    bool closes_all;
    struct stream_decoders *of_stream; /* NULL for all */
};

/* Replies if it fails. */
static bool read_parameter(struct exchange *exchange, struct slice name, struct slice value,
                           struct flush_options *flush)
{
    if (slice_is(name, "stream"))
        return waiting_read_stream(exchange, value, "flush", &flush->of_stream);
    if (slice_is(name, "close")) {
        flush->closes_all = slice_is(value, "all");
        return flush->closes_all || exchange_fail(exchange, 400, "close: expected all, got \"%s\"",
                                                  url_excerpt(value).text);
    }
    /* An unknown parameter is refused, since it may have been meant to narrow what is closed. */
    if (slice_is(name, "token") || name.size + value.size == 0)
        return true;
    return exchange_fail(
        exchange, 400,
        "the query parameter \"%s\" is unknown; this route takes close, stream and token",
        url_excerpt(name).text);
}

static void route_flush(struct exchange *exchange, const struct http_request *request)
{
    struct flush_options flush = {0};
    struct slice query = request->url.query;
    for (struct slice name, value; url_next_parameter(&query, &name, &value);)
        if (!read_parameter(exchange, name, value, &flush))
            return;
    const char *stream = flush.of_stream ? flush.of_stream->stream->name : NULL;
    struct buffer entry = {0};
    if (stream)
        entry_add_stream_flush(&entry, stream, flush.closes_all);
    else
        entry_add_flush(&entry, flush.closes_all);
    waiting_submit(exchange, stream, entry, answer_flush);
}

const struct route admin_routes[] = {
    {"/healthz", HTTP_GET, SITE_EVENTS | SITE_ADMIN, route_health, FOR_ANYONE},
    {"/readyz", HTTP_GET, SITE_EVENTS | SITE_ADMIN, route_readiness, FOR_ANYONE},
    {"/metrics", HTTP_GET, SITE_ADMIN, route_metrics, FOR_MONITORS},
    {"/", HTTP_GET, SITE_ADMIN, route_page, FOR_OPERATORS},
    {"/v1/status", HTTP_GET, SITE_ADMIN, route_status, FOR_OPERATORS},
    {"/v1/flush", HTTP_POST, SITE_ADMIN, route_flush, FOR_OPERATORS},
    {"/v1/erase", HTTP_POST, SITE_ADMIN, route_erase, FOR_OPERATORS},
    {0},
};
