#include "source/http/exchange.h"

#include <stdarg.h>
#include <stdio.h>

#include "util/budget_buffer.h"
#include "util/text.h"

#define SCRATCH_KEEP_BYTES (64 * KIB)

static const char *const status_lines[] = {
    [200] = "HTTP/1.1 200 OK\r\n",
    [400] = "HTTP/1.1 400 Bad Request\r\n",
    [401] = "HTTP/1.1 401 Unauthorized\r\n",
    [403] = "HTTP/1.1 403 Forbidden\r\n",
    [404] = "HTTP/1.1 404 Not Found\r\n",
    [405] = "HTTP/1.1 405 Method Not Allowed\r\n",
    [408] = "HTTP/1.1 408 Request Timeout\r\n",
    [409] = "HTTP/1.1 409 Conflict\r\n",
    [413] = "HTTP/1.1 413 Content Too Large\r\n",
    [415] = "HTTP/1.1 415 Unsupported Media Type\r\n",
    [429] = "HTTP/1.1 429 Too Many Requests\r\n",
    [431] = "HTTP/1.1 431 Request Header Fields Too Large\r\n",
    [503] = "HTTP/1.1 503 Service Unavailable\r\n",
};

void reply_add_number(struct buffer *to, uint64_t number)
{
    buffer_commit(to, text_put_number(buffer_reserve(to, 20), number));
}

void exchange_release(struct exchange *exchange)
{
    if (exchange->decoders)
        decoder_set_release(exchange->decoders);
    exchange->decoders = NULL;
    budget_buffer_free(&exchange->connection.reservation, &exchange->events.notes);
    exchange->take_body = NULL;
    exchange->omits_body = exchange->is_probe = exchange->is_private = exchange->takes_samples =
        false;
    exchange->origin_size = 0;
}

struct buffer *exchange_reply_body(struct exchange *exchange)
{
    struct buffer *body = &exchange->connection.worker->reply_body;
    buffer_reset(body, SCRATCH_KEEP_BYTES);
    return body;
}

void exchange_reply(struct exchange *exchange, int status, const char *headers)
{
    struct worker *worker = exchange->connection.worker;
    struct buffer *reply = &worker->reply;
    bool closes = !exchange->keeps_alive || worker->is_stopping;

    assert((size_t)status < COUNT_OF(status_lines) && status_lines[status]);
    buffer_add_text(reply, status_lines[status]);
    http_add_date(reply, &exchange->date);
    buffer_add_text(reply, headers);
    if (exchange->origin_size > 0)
        cors_add_headers(reply, slice_of(exchange->origin, exchange->origin_size));
    if (exchange->is_private)
        buffer_add_text(reply, "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n");
    /* Offering Basic would have browsers ask a page's visitor for a password. */
    if (status == 401)
        buffer_add_text(reply, "WWW-Authenticate: Bearer realm=\"seqd\"\r\n");
    if (status == 503)
        buffer_add_text(reply, "Retry-After: 1\r\n");
    if (closes)
        buffer_add_text(reply, "Connection: close\r\n");
    else if (exchange->is_http_1_0)
        buffer_add_text(reply, "Connection: keep-alive\r\n");
    buffer_add_text(reply, "Content-Length: ");
    reply_add_number(reply, worker->reply_body.size);
    buffer_add_text(reply, "\r\n\r\n");
    if (!exchange->omits_body)
        buffer_add_slice(reply, buffer_slice(&worker->reply_body));

    connection_send(&exchange->connection, buffer_slice(reply));
    buffer_reset(reply, SCRATCH_KEEP_BYTES);
    exchange_release(exchange);
    if (closes)
        connection_finish(&exchange->connection);
}

static bool reply_error(struct exchange *exchange, int status, const char *headers,
                        const char *message)
{
    if (exchange->is_senders && !exchange->is_probe)
        metrics_count_failure(exchange->connection.worker->decoders->metrics, status, message);
    http_add_error(exchange_reply_body(exchange), message);
    exchange_reply(exchange, status, headers);
    return false;
}

bool exchange_fail(struct exchange *exchange, int status, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return reply_error(exchange, status, CONTENT_JSON, message);
}

bool exchange_fail_method(struct exchange *exchange, bool wants_post)
{
    if (wants_post)
        return reply_error(exchange, 405, CONTENT_JSON "Allow: POST\r\n",
                           "this route takes only POST");
    return reply_error(exchange, 405, CONTENT_JSON "Allow: GET, HEAD\r\n",
                       "this route takes only GET and HEAD");
}

bool exchange_fail_memory(struct exchange *exchange)
{
    if (exchange->connection.reservation.never_fits)
        return exchange_fail(
            exchange, 413,
            "the request needs more memory than limits.memory leaves for requests; "
            "send fewer events at a time");
    return exchange_fail(exchange, 503, MEMORY_REFUSAL);
}

bool exchange_check_intake(struct exchange *exchange)
{
    struct intake *intake = exchange->connection.worker->intake;
    const char *refusal = intake->refusal(intake);
    return !refusal || exchange_fail(exchange, 503, "%s", refusal);
}

void exchange_fail_outcome(struct exchange *exchange)
{
    const struct submission *submission = &exchange->request.ingest.submission;
    if (submission->outcome == OUTCOME_UNKNOWN)
        connection_close(&exchange->connection);
    else
        exchange_fail(exchange, submission->outcome == OUTCOME_TOO_LARGE ? 413 : 503, "%s",
                      submission->refusal);
}
