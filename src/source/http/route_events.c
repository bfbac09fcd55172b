#include "source/http/route_events.h"

#include "codec/json/split.h"
#include "source/http/event_request.h"

static void take_body(struct exchange *exchange, struct slice body)
{
    enum csv_label label = exchange->events.csv_label;
    if (label == CSV_LABEL_NONE || split_looks_like_json(body))
        event_request_submit(exchange, body, BODY_JSON, NULL);
    else if (label == CSV_LABEL_READABLE)
        event_request_submit(exchange, body, BODY_CSV, NULL);
    else
        exchange_fail(exchange, 415,
                      "Content-Type: expected the charset utf-8, utf-16 or windows-1252 for CSV");
}

static void begin(struct exchange *exchange, const struct http_request *request, bool has_key,
                  bool closes)
{
    struct event_request *events = &exchange->events;
    struct slice atomic = slice_of_text("false");
    url_find_parameter(request->url.query, "atomic", &atomic);
    if (!event_request_begin(exchange, request, has_key) ||
        !event_request_read_flag(exchange, "atomic", atomic, &events->is_atomic))
        return;
    const struct sender_route *route =
        access_find_route(&events->stream_decoders->stream->access, request->url.path);
    events->events_at = route ? route->events_at : NULL;
    events->closes = closes;
    events->csv_label =
        closes || events->events_at ? CSV_LABEL_NONE : csv_label_of(request->head->content_type);
    exchange->take_body = take_body;
}

void route_events(struct exchange *exchange, const struct http_request *request)
{
    begin(exchange, request, false, false);
}

void route_session_events(struct exchange *exchange, const struct http_request *request)
{
    begin(exchange, request, true, false);
}

void route_session_close(struct exchange *exchange, const struct http_request *request)
{
    begin(exchange, request, true, true);
}
