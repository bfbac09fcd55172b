#include "admin/waiting.h"

/* A connection that waits cannot be evicted, so a few are kept free for the health probes. */
#define FLUSHES_MAX (ADMIN_CONNECTIONS_MAX - 4)

bool waiting_read_stream(struct exchange *exchange, struct slice value, const char *verb,
                         struct stream_decoders **found)
{
    if (*found)
        return exchange_fail(exchange, 400, "stream: expected one, got several; %s each in turn",
                             verb);
    uint8_t name[HTTP_HEAD_MAX];
    size_t size;
    if (url_decode_form(value, name, sizeof name, &size) == URL_DECODED)
        *found = decoder_set_find(exchange->decoders, slice_of(name, size));
    return *found ||
           exchange_fail(exchange, 404, "there is no stream \"%s\"", url_excerpt(value).text);
}

void waiting_submit(struct exchange *exchange, const char *stream, struct buffer entry,
                    void (*answer)(struct connection_request *request))
{
    struct worker *worker = exchange->connection.worker;
    if (worker->flushes >= FLUSHES_MAX) {
        buffer_free(&entry);
        exchange_fail(exchange, 503, "%d flushes are waiting already", FLUSHES_MAX);
        return;
    }
    worker->flushes++;
    exchange->request.ingest.submission =
        (struct submission){.entry = entry, .stream = stream, .is_flush = true};
    connection_request_submit(&exchange->request, &exchange->connection, answer);
}

bool waiting_end(struct exchange *exchange)
{
    struct submission *submission = &exchange->request.ingest.submission;
    buffer_free(&submission->entry);
    exchange->connection.worker->flushes--;
    if (submission->outcome == OUTCOME_STORED)
        return true;
    exchange_fail_outcome(exchange);
    return false;
}
