/* An HTTP request that carries events: what the events, close, audio and pixel routes share. It
 * gives the body to ingest/request.h, and turns the outcome into the JSON reply.
 *
 * Before such a route is called, its stream has been found and its sender authorized (routes.h), so
 * `exchange->events.stream_decoders` is set (but see auth.h on `token_at`). The route calls
 * event_request_begin(), reads what else it wants of the head, and sets `take_body` to a function
 * that calls event_request_submit(). */
#pragma once

#include "source/http/exchange.h"

/* Reads the Idempotency-Key and, if `has_key`, the session's key from the second capture. Replies
 * if that is bad, or if the intake is refusing events. */
bool event_request_begin(struct exchange *exchange, const struct http_request *request,
                         bool has_key);

/* Reads the value of the query parameter `name` as true or false. Replies if it is neither. */
bool event_request_read_flag(struct exchange *exchange, const char *name, struct slice value,
                             bool *flag);

/* A query parameter, decoded. */
struct query_parameter {
    struct slice name;
    struct slice value;
    uint8_t text[HTTP_HEAD_MAX]; /* which those point into */
};

/* Replies if it fails. */
bool event_request_decode_parameter(struct exchange *exchange, struct slice name,
                                    struct slice value, struct query_parameter *decoded);
/* Replies, now or once the outcome is known. `audio` is NULL unless the format is BODY_AUDIO. */
void event_request_submit(struct exchange *exchange, struct slice bytes, enum body_format format,
                          const struct audio_request *audio);

/* The reply of a pixel route that has no fault to report: an image that is not to be cached. */
void event_request_reply_pixel(struct exchange *exchange);

/* Decodes the URL's session key into `exchange->events`. Replies if it fails. */
bool event_request_read_key(struct exchange *exchange, struct slice encoded);
