#include "net/route_admin.h"

#include "net/status.h"
#include "session/entry.h"

/* The page loads nothing but its data, cannot turn text into markup, and may have a token in its
 * URL. */
#define PAGE_HEADERS                                                                               \
    "Content-Type: text/html; charset=utf-8\r\n"                                                   \
    "Content-Security-Policy: default-src 'none'; script-src 'unsafe-inline'; style-src "          \
    "'unsafe-inline'; connect-src 'self'; img-src data:; frame-ancestors 'none'; "                 \
    "require-trusted-types-for 'script'\r\n"                                                       \
    "Referrer-Policy: no-referrer\r\n"

static void reply_status(struct exchange *exchange, const char *status)
{
    buffer_format(exchange_reply_body(exchange), "{\"status\": \"%s\"}\n", status);
    exchange_reply(exchange, 200, CONTENT_JSON);
}

void route_health(struct exchange *exchange, const struct request *request)
{
    (void)request;
    reply_status(exchange, "alive");
}

void route_readiness(struct exchange *exchange, const struct request *request)
{
    (void)request;
    exchange->is_probe = true;
    if (exchange_check_intake(exchange))
        reply_status(exchange, "ready");
}

static struct metrics *current_metrics(const struct exchange *exchange)
{
    struct metrics *metrics = exchange->catalog->metrics;
    metrics->request_memory_bytes = atomic_load(&exchange->connection.worker->budget->used);
    return metrics;
}

void route_metrics(struct exchange *exchange, const struct request *request)
{
    (void)request;
    metrics_expose(current_metrics(exchange), exchange_reply_body(exchange));
    exchange_reply(exchange, 200, "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\n");
}

void route_status(struct exchange *exchange, const struct request *request)
{
    (void)request;
    struct intake *intake = exchange->connection.worker->intake;
    status_describe(exchange->catalog->config, current_metrics(exchange), intake->refusal(intake),
                    exchange_reply_body(exchange));
    exchange_reply(exchange, 200,
                   CONTENT_JSON "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n");
}

void route_page(struct exchange *exchange, const struct request *request)
{
    (void)request;
    buffer_add_text(exchange_reply_body(exchange), status_page);
    exchange_reply(exchange, 200, PAGE_HEADERS);
}

static void answer_flush(struct parcel *parcel)
{
    struct exchange *exchange = CONTAINER_OF(parcel, struct exchange, parcel);
    buffer_free(&parcel->submission.entry);
    if (exchange_check_outcome(exchange))
        reply_status(exchange, "flushed");
}

void route_flush(struct exchange *exchange, const struct request *request)
{
    struct slice which;
    bool closes_all = url_find_parameter(request->url.query, "close", &which);
    if (closes_all && !slice_is(which, "all")) {
        exchange_fail(exchange, 400, "close: expected all, got \"%s\"", url_excerpt(which).text);
        return;
    }
    exchange->parcel = (struct parcel){.submission.is_flush = true, .answer = answer_flush};
    entry_add_flush(&exchange->parcel.submission.entry, closes_all);
    connection_submit(&exchange->connection, &exchange->parcel);
}
