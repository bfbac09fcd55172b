#include "admin/routes.h"

#include "admin/status.h"
#include "entry/entry.h"

/* The page loads nothing but its data, cannot turn text into markup, and may have a token in its
 * URL. */
#define PAGE_HEADERS                                                                               \
    "Content-Type: text/html; charset=utf-8\r\n"                                                   \
    "Content-Security-Policy: default-src 'none'; script-src 'unsafe-inline'; style-src "          \
    "'unsafe-inline'; connect-src 'self'; img-src data:; frame-ancestors 'none'; "                 \
    "require-trusted-types-for 'script'\r\n"                                                       \
    "Referrer-Policy: no-referrer\r\n"

/* A connection that waits for a flush cannot be evicted, so a few connections are kept free of
 * flushes, for the health probes. */
#define FLUSHES_MAX (ADMIN_CONNECTIONS_MAX - 4)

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
    buffer_free(&request->ingest.submission.entry);
    exchange->connection.worker->flushes--;
    if (request->ingest.submission.outcome == OUTCOME_STORED)
        reply_status(exchange, "flushed");
    else
        exchange_fail_outcome(exchange);
}

struct flush_options {
    bool closes_all;
    const char *stream; /* NULL for all; the exchange's decoder set keeps it */
};

/* Each of these replies if it fails. */

static bool read_stream(struct exchange *exchange, struct slice value, struct flush_options *flush)
{
    uint8_t name[HTTP_HEAD_MAX];
    size_t size;
    const struct stream_decoders *stream_decoders =
        url_decode_form(value, name, sizeof name, &size) == URL_DECODED
            ? decoder_set_find(exchange->decoders, slice_of(name, size))
            : NULL;
    if (flush->stream)
        return exchange_fail(exchange, 400,
                             "stream: expected one, got several; flush each in turn");
    if (!stream_decoders)
        return exchange_fail(exchange, 404, "there is no stream \"%s\"", url_excerpt(value).text);
    flush->stream = stream_decoders->stream->name;
    return true;
}

static bool read_parameter(struct exchange *exchange, struct slice name, struct slice value,
                           struct flush_options *flush)
{
    if (slice_is(name, "stream"))
        return read_stream(exchange, value, flush);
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
    struct worker *worker = exchange->connection.worker;
    if (worker->flushes >= FLUSHES_MAX) {
        exchange_fail(exchange, 503, "%d flushes are waiting already", FLUSHES_MAX);
        return;
    }
    worker->flushes++;
    struct submission *submission = &exchange->request.ingest.submission;
    *submission = (struct submission){.stream = flush.stream, .is_flush = true};
    if (flush.stream)
        entry_add_stream_flush(&submission->entry, flush.stream, flush.closes_all);
    else
        entry_add_flush(&submission->entry, flush.closes_all);
    connection_request_submit(&exchange->request, &exchange->connection, answer_flush);
}

const struct route admin_routes[] = {
    {"/healthz", HTTP_GET, SITE_EVENTS | SITE_ADMIN, route_health, FOR_ANYONE},
    {"/readyz", HTTP_GET, SITE_EVENTS | SITE_ADMIN, route_readiness, FOR_ANYONE},
    {"/metrics", HTTP_GET, SITE_ADMIN, route_metrics, FOR_MONITORS},
    {"/", HTTP_GET, SITE_ADMIN, route_page, FOR_OPERATORS},
    {"/v1/status", HTTP_GET, SITE_ADMIN, route_status, FOR_OPERATORS},
    {"/v1/flush", HTTP_POST, SITE_ADMIN, route_flush, FOR_OPERATORS},
    {0},
};
