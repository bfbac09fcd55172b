#include "source/http/route_events.h"

#include <stdio.h>

#include "codec/json/split.h"
#include "source/http/posting.h"

static bool looks_like_csv(struct slice body)
{
    struct slice text = split_trim(body);
    if (split_looks_like_json(text) || text.data[0] == '[')
        return false;
    for (size_t i = 0; i < text.size && text.data[i] != '\n'; i++)
        if (text.data[i] != '\0' && strchr(",;\t|", text.data[i]))
            return true;
    return false;
}

static void suggest_csv(struct remark *rejection)
{
    size_t size = strlen(rejection->message);
    snprintf(rejection->message + size, sizeof rejection->message - size,
             "; if this is CSV, send it with Content-Type: text/csv");
}

static enum decode_status decode(struct exchange *exchange, struct decode_request *request,
                                 struct batch *batch, struct error *error)
{
    request->events_at = exchange->posting.events_at;
    enum decode_status status =
        decode_json(feed_decoder(exchange->posting.stream_decoders), request, batch, error);
    if (status == DECODE_DONE && batch->accepted == 0 && batch->rejected > 0 && !request->closes &&
        !request->events_at && looks_like_csv(request->body))
        suggest_csv(&batch->rejections[0]);
    return status;
}

static enum decode_status decode_rows(struct exchange *exchange, struct decode_request *request,
                                      struct batch *batch, struct error *error)
{
    return decode_csv(feed_decoder(exchange->posting.stream_decoders), request, batch, error);
}

static void take_body(struct exchange *exchange, struct slice body)
{
    enum csv_label label = exchange->posting.csv_label;
    if (label == CSV_LABEL_NONE || split_looks_like_json(body))
        posting_submit(exchange, body, decode);
    else if (label == CSV_LABEL_READABLE)
        posting_submit(exchange, body, decode_rows);
    else
        exchange_fail(exchange, 415,
                      "Content-Type: expected the charset utf-8, utf-16 or windows-1252 for CSV");
}

static bool read_atomic(struct exchange *exchange, struct slice query)
{
    struct slice value = slice_of_text("false");
    url_find_parameter(query, "atomic", &value);
    /* Python's HTTP clients write True. */
    exchange->posting.is_atomic = http_token_is(value, "true") || slice_is(value, "1");
    if (exchange->posting.is_atomic || http_token_is(value, "false") || slice_is(value, "0"))
        return true;
    exchange_fail(exchange, 400, "atomic: expected true or false, got \"%s\"",
                  url_excerpt(value).text);
    return false;
}

static void begin(struct exchange *exchange, const struct request *request, bool has_key,
                  bool closes)
{
    if (!posting_begin(exchange, request, has_key) || !read_atomic(exchange, request->url.query))
        return;
    struct posting *posting = &exchange->posting;
    const struct sender_route *route =
        access_find_route(&posting->stream_decoders->stream->access, request->url.path);
    posting->events_at = route ? route->events_at : NULL;
    posting->closes = closes;
    posting->csv_label =
        closes || posting->events_at ? CSV_LABEL_NONE : csv_label_of(request->head->content_type);
    exchange->take_body = take_body;
}

void route_events(struct exchange *exchange, const struct request *request)
{
    begin(exchange, request, false, false);
}

void route_session_events(struct exchange *exchange, const struct request *request)
{
    begin(exchange, request, true, false);
}

void route_session_close(struct exchange *exchange, const struct request *request)
{
    begin(exchange, request, true, true);
}
