#include "source/http/http.h"

#include <inttypes.h>

#include "source/http/encoding.h"
#include "source/http/routes.h"
#include "source/http/unpack.h"
#include "util/budget_buffer.h"
#include "util/text.h"

/* Longer than load balancers keep an idle connection, so that they are the ones to close it. */
#define IDLE_MS (UINT64_C(15) * 60 * 1000)
/* An unwanted body up to this size is read and dropped, to save the connection. */
#define DISCARD_MAX_BYTES (256 * KIB)

enum phase {
    PHASE_HEAD,
    PHASE_COLLECTING,
    PHASE_DISCARDING, /* the route has no use for the body, and sees to the reply */
};

struct http {
    struct exchange exchange;
    struct http_parser parser;
    enum phase phase;
    bool is_timed; /* the deadline is that of a request that has begun to arrive */
    enum compression_format compression_format;
    struct buffer chunks;
};

static struct http *http_of(struct connection *connection)
{
    return CONTAINER_OF(connection, struct http, exchange.connection);
}

static const struct limits *limits_of(const struct http *http)
{
    const struct exchange *exchange = &http->exchange;
    const struct decoder_set *decoders =
        exchange->decoders ? exchange->decoders : exchange->connection.worker->decoders;
    return &decoders->config->limits;
}

/* Makes the next reply the last, because the rest of the request will not be read. */
static struct exchange *abandon(struct http *http)
{
    budget_buffer_free(&http->exchange.connection.reservation, &http->chunks);
    http->exchange.keeps_alive = false;
    return &http->exchange;
}

static void fail_too_large(struct http *http, const char *when)
{
    exchange_fail(&http->exchange, 413,
                  "the body is larger than limits.body (%" PRIu64
                  " bytes)%s; send fewer events at a time",
                  limits_of(http)->body_bytes, when);
}

/* The head */

/* Replies, if the head shows that the body cannot be taken. */
static void check_body(struct http *http, const struct http_head *head)
{
    struct reservation *reservation = &http->exchange.connection.reservation;
    if (!encoding_parse(head->content_encoding, &http->compression_format)) {
        exchange_fail(&http->exchange, 415,
                      "Content-Encoding \"%s\" is unknown; use gzip, deflate or zstd",
                      text_excerpt(head->content_encoding).text);
    } else if (head->content_length > limits_of(http)->body_bytes) {
        fail_too_large(http, "");
    } else if (head->content_length > budget_reservation_max(reservation->budget)) {
        reservation->never_fits = true;
        exchange_fail_memory(&http->exchange);
    }
}

static void take_head(struct http *http, bool body_has_begun)
{
    struct exchange *exchange = &http->exchange;
    const struct http_head *head = &http->parser.head;
    bool has_body = head->is_chunked || head->content_length > 0;
    bool is_waiting = head->expects_continue && has_body && !body_has_begun;
    /* A client that is refused while it waits may or may not send the body after all. */
    bool can_discard =
        !is_waiting && !head->is_chunked && head->content_length <= DISCARD_MAX_BYTES;

    exchange->decoders = decoder_set_hold(exchange->connection.worker->decoders);
    exchange->omits_body = head->method == HTTP_HEAD;
    exchange->is_http_1_0 = head->is_http_1_0;
    exchange->keeps_alive = head->keeps_alive && can_discard;
    routes_dispatch(exchange, exchange->connection.group->context, head);
    if (exchange->take_body)
        check_body(http, head);
    if (!exchange->take_body) {
        http->phase = PHASE_DISCARDING;
        return;
    }
    http->phase = PHASE_COLLECTING;
    exchange->keeps_alive = head->keeps_alive;
    exchange->connection.expected_bytes = head->content_length;
    if (is_waiting)
        connection_send(&exchange->connection, slice_of_text("HTTP/1.1 100 Continue\r\n\r\n"));
}

/* The body */

/* `body` has had its Content-Encoding undone, if it has one. */
static void deliver_plain(struct http *http, struct slice body)
{
    struct exchange *exchange = &http->exchange;
    struct error error;
    enum encoding_verdict verdict =
        encoding_check_plain(body, exchange->takes_samples, limits_of(http)->body_bytes,
                             &exchange->connection.reservation, &error);
    if (verdict == ENCODING_PLAIN)
        exchange->take_body(exchange, body);
    else if (verdict == ENCODING_NO_MEMORY)
        exchange_fail_memory(exchange);
    else
        exchange_fail(exchange, 400, "%s%s", error.message,
                      http->compression_format ? ", and compress it only once" : "");
}

static void deliver_packed(struct http *http, struct slice packed)
{
    struct exchange *exchange = &http->exchange;
    struct reservation *reservation = &exchange->connection.reservation;
    struct buffer body = {0};
    struct error error;
    enum unpack_status status = unpack(encoding_resolve(http->compression_format, packed), packed,
                                       limits_of(http)->body_bytes, reservation, &body, &error);
    connection_count_work(&exchange->connection, body.size);
    if (status == UNPACK_DONE)
        deliver_plain(http, buffer_slice(&body));
    /* Before a failure's reply, or the sender's next request may find the memory still taken. */
    budget_buffer_free(reservation, &body);
    if (status == UNPACK_UNREADABLE) {
        encoding_explain(http->compression_format, packed, &error);
        exchange_fail(exchange, 400, "cannot decompress the body: %s", error.message);
    } else if (status == UNPACK_TOO_LARGE) {
        fail_too_large(http, " once decompressed");
    } else if (status == UNPACK_NO_MEMORY) {
        exchange_fail_memory(exchange);
    }
}

static void deliver(struct http *http, struct slice body)
{
    static const uint8_t nothing[BUFFER_PADDING];
    if (body.size == 0)
        http->exchange.take_body(&http->exchange, slice_of(nothing, 0));
    else if (http->compression_format == COMPRESSED_NONE)
        deliver_plain(http, body);
    else
        deliver_packed(http, body);
}

static void add_chunk(struct http *http, struct slice piece)
{
    uint64_t max_bytes = limits_of(http)->body_bytes;
    if (piece.size > max_bytes - http->chunks.size) {
        abandon(http);
        fail_too_large(http, "");
    } else if (!budget_buffer_add(&http->exchange.connection.reservation, &http->chunks, piece,
                                  max_bytes)) {
        exchange_fail_memory(abandon(http));
    }
}

static void take_piece(struct http *http, struct slice piece)
{
    if (http->phase != PHASE_COLLECTING)
        return;
    if (http->parser.head.is_chunked) {
        add_chunk(http, piece);
        return;
    }
    /* receive() has waited for all of it, so it is decoded where it lies. */
    http->exchange.connection.expected_bytes = 0;
    http->phase = PHASE_DISCARDING;
    deliver(http, piece);
}

static void end_request(struct http *http)
{
    struct connection *connection = &http->exchange.connection;
    connection_set_deadline(connection, IDLE_MS);
    if (http->phase == PHASE_COLLECTING) {
        budget_buffer_trim(&connection->reservation, &http->chunks);
        deliver(http, buffer_slice(&http->chunks));
        budget_buffer_free(&connection->reservation, &http->chunks);
    }
    http->phase = PHASE_HEAD;
    http->is_timed = false;
}

/* The protocol */

/* Returns false if it needs more input. */
static bool step(struct http *http, struct slice *input)
{
    struct http_parser *parser = &http->parser;
    if (input->size < http->exchange.connection.expected_bytes)
        return false;
    switch (http_parser_next(parser, input)) {
    case HTTP_STEP_MORE:
        return false;
    case HTTP_STEP_HEAD:
        take_head(http, input->size > 0);
        break;
    case HTTP_STEP_BODY:
        take_piece(http, parser->piece);
        break;
    case HTTP_STEP_END:
        end_request(http);
        break;
    case HTTP_STEP_ERROR:
        exchange_fail(abandon(http), parser->error_status, "bad HTTP: %s", parser->error_reason);
        break;
    }
    return true;
}

static void receive(struct connection *connection, struct slice *input)
{
    struct http *http = http_of(connection);
    while (connection_is_ready(connection)) {
        if (step(http, input))
            continue;
        if (!http->is_timed && (http->phase != PHASE_HEAD || input->size > 0)) {
            http->is_timed = true;
            connection_set_deadline(connection, limits_of(http)->request_time_ms);
        }
        return;
    }
}

static void expire(struct connection *connection)
{
    struct http *http = http_of(connection);
    if (http->is_timed && http->phase != PHASE_DISCARDING)
        exchange_fail(abandon(http), 408,
                      "the request did not arrive within limits.request_time (%" PRIu64 "ms)",
                      limits_of(http)->request_time_ms);
    else
        connection_finish(connection);
}

/* Input was lost. If the last request has had its reply, this is the reply to the next one. */
static void starve(struct connection *connection)
{
    exchange_fail_memory(abandon(http_of(connection)));
}

static void release(struct connection *connection)
{
    exchange_release(abandon(http_of(connection)));
}

static void start(struct connection *connection)
{
    struct http *http = http_of(connection);
    const struct http_site *site = connection->group->context;
    http->exchange.is_senders = site->kind == SITE_EVENTS;
    connection_set_deadline(connection, limits_of(http)->request_time_ms);
}

static void add_busy_reply(struct buffer *to)
{
    http_add_refusal(to, "503 Service Unavailable", "Retry-After: 1\r\n",
                     "there are too many connections");
}

const struct protocol http_protocol = {
    .size = sizeof(struct http),
    .in_flight_max = 1,
    .start = start,
    .receive = receive,
    .expire = expire,
    .starve = starve,
    .release = release,
    .add_busy_reply = add_busy_reply,
    .add_tls_required_reply = http_add_tls_required,
};
