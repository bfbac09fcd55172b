#include "net/route_admin.h"

#include "session/entry.h"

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
    if (exchange_check_intake(exchange))
        reply_status(exchange, "ready");
}

void route_metrics(struct exchange *exchange, const struct request *request)
{
    (void)request;
    struct metrics *metrics = exchange->catalog->metrics;
    metrics->request_memory_bytes = atomic_load(&exchange->connection.worker->budget->used);
    metrics_expose(metrics, exchange_reply_body(exchange));
    exchange_reply(exchange, 200, "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\n");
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
