#include "source/http/route_events.h"

#include "codec/json/split.h"
#include "ingest/file_format.h"
#include "schema/scalar.h"
#include "source/http/auth.h"
#include "source/http/event_request.h"

static void take_body(struct exchange *exchange, struct slice body)
{
    const struct event_request *events = &exchange->events;
    if (events->route && !auth_check_body(exchange, body))
        return;
    bool is_json_only = events->closes || (events->route && events->route->events_at);
    enum csv_label label = is_json_only ? CSV_LABEL_NONE : events->csv_label;
    bool is_json = split_looks_like_json(body);
    struct error error;
    if (!is_json && !file_format_check(body, &error))
        exchange_fail(exchange, 400, "%s", error.message);
    else if (is_json || label == CSV_LABEL_NONE)
        event_request_submit(exchange, body, BODY_JSON, NULL);
    else if (label == CSV_LABEL_READABLE)
        event_request_submit(exchange, body, BODY_CSV, NULL);
    else
        exchange_fail(exchange, 415,
                      "Content-Type: expected the charset utf-8, utf-16 or windows-1252 for CSV; "
                      "name another in the stream's `csv.encoding`");
}

static bool read_max_errors(struct exchange *exchange, struct slice query)
{
    struct slice text;
    if (!url_find_parameter(query, "max_errors", &text))
        return true;
    int64_t count;
    struct error ignored;
    if (!scalar_to_int64((struct scalar){SCALAR_NUMBER, text}, &count, &ignored) || count < 0 ||
        count > BATCH_REJECTIONS_MAX)
        return exchange_fail(exchange, 400, "max_errors: expected 0 to %d, got \"%s\"",
                             BATCH_REJECTIONS_MAX, url_excerpt(text).text);
    exchange->events.errors_max = (size_t)count;
    return true;
}

static void begin(struct exchange *exchange, const struct http_request *request, bool has_key,
                  bool closes)
{
    struct event_request *events = &exchange->events;
    struct slice atomic = slice_of_text("false");
    url_find_parameter(request->url.query, "atomic", &atomic);
    if (!event_request_begin(exchange, request, has_key) ||
        !event_request_read_flag(exchange, "atomic", atomic, &events->is_atomic) ||
        !read_max_errors(exchange, request->url.query))
        return;
    events->closes = closes;
    /* With no stream yet, the token is to come in the body, which is then JSON. */
    events->csv_label = events->stream_decoders
                            ? csv_label_of(request->head->content_type,
                                           events->stream_decoders->stream->csv.encoding)
                            : CSV_LABEL_NONE;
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
