#include "source/http/route_pixel.h"

#include "source/http/event_request.h"
#include "util/budget_buffer.h"

/* A reply to the head alone could not wait for the log, so the event is submitted when the request
 * has ended. Until then `events.notes` keeps it. */
static void take_body(struct exchange *exchange, struct slice body)
{
    if (body.size > 0)
        exchange_fail(exchange, 400, "this route takes its event from the query, and no body");
    else
        event_request_submit(exchange, buffer_slice(&exchange->events.notes), BODY_JSON, NULL);
}

/* Each of these replies if it fails. */

static bool add_member(struct exchange *exchange, struct buffer *event, struct slice encoded_name,
                       struct slice encoded_value)
{
    struct query_parameter decoded;
    if (!event_request_decode_parameter(exchange, encoded_name, encoded_value, &decoded))
        return false;
    struct slice name = decoded.name, value = decoded.value;
    const char *token_at = exchange->events.route->token_at;
    if (name.size == 0 || slice_is(name, "token") || (token_at && slice_is(name, token_at)))
        return true;
    if (!text_is_utf8(name) || !text_is_utf8(value))
        return exchange_fail(exchange, 400, "the query parameter \"%s\" is not UTF-8 once decoded",
                             url_excerpt(encoded_name).text);
    buffer_add_text(event, event->size > 1 ? "," : "");
    text_add_json(event, name);
    buffer_add_byte(event, ':');
    text_add_json(event, value);
    return true;
}

static bool keep_event(struct exchange *exchange, struct slice query)
{
    struct buffer event = {0};
    buffer_add_byte(&event, '{');
    bool is_read = true;
    for (struct slice name, value; is_read && url_next_parameter(&query, &name, &value);)
        is_read = add_member(exchange, &event, name, value);
    buffer_add_byte(&event, '}');
    bool is_kept =
        is_read && (budget_buffer_add(&exchange->connection.reservation, &exchange->events.notes,
                                      buffer_slice(&event), 0) ||
                    exchange_fail_memory(exchange));
    buffer_free(&event);
    return is_kept;
}

void route_pixel(struct exchange *exchange, const struct http_request *request)
{
    /* Link checkers send HEAD, and have viewed nothing. */
    if (request->head->method == HTTP_HEAD)
        event_request_reply_pixel(exchange);
    else if (event_request_begin(exchange, request, false) &&
             keep_event(exchange, request->url.query))
        exchange->take_body = take_body;
}
