#include "source/http/route_live.h"

#include <inttypes.h>

#include "backend/live_read.h"
#include "ingest/session_key.h"
#include "net/connection_job.h"
#include "record/print.h"
#include "source/http/event_request.h"
#include "util/alloc.h"
#include "util/clock.h"

#define PROTOBUF "application/x-protobuf"
/* A record of up to this size is printed within a millisecond or so. */
#define PRINTED_ON_LOOP_BYTES (8 * KIB)
/* What parsing and printing take for each byte of a record, at most. */
#define PRINTING_FACTOR 24

struct live_request {
    struct exchange *exchange;
    struct live_read read;
    bool is_snapshot;
    bool wants_protobuf;
    struct buffer line;
    struct connection_job job;

    /* What the query points to. */
    uint8_t key[STREAM_KEY_MAX + BUFFER_PADDING];
    struct number_text key_digits;
    uint8_t id[LIVE_ID_MAX];
};

static struct submission *submission_of(struct exchange *exchange)
{
    return &exchange->request.ingest.submission;
}

static struct live_request *live_of(struct connection_request *request)
{
    return CONTAINER_OF(request->ingest.submission.live, struct live_request, read);
}

/* Call this before the reply, whose unsent part may need the memory. Returns the exchange. */
static struct exchange *end(struct live_request *live)
{
    struct exchange *exchange = live->exchange;
    buffer_free(&submission_of(exchange)->entry);
    submission_of(exchange)->live = NULL;
    buffer_free(&live->read.record);
    buffer_free(&live->line);
    live_read_give_memory(&live->read);
    free(live);
    return exchange;
}

static void fail_memory(struct live_request *live)
{
    if (live->read.of_reads.never_fits)
        exchange_fail(end(live), 413,
                      "the record needs more memory than limits.memory leaves for reads; ask "
                      "for fewer steps with ?last=, or for " PROTOBUF);
    else
        exchange_fail(end(live), 503, MEMORY_REFUSAL);
}

static void reply(struct live_request *live)
{
    struct exchange *exchange = live->exchange;
    struct stream_metrics *metrics = exchange->events.stream_decoders->metrics;
    metrics->live_reads++;
    metrics->snapshots += live->is_snapshot;
    bool is_protobuf = live->wants_protobuf;
    buffer_add_slice(exchange_reply_body(exchange),
                     buffer_slice(is_protobuf ? &live->read.record : &live->line));
    exchange_reply(end(live), 200, is_protobuf ? "Content-Type: " PROTOBUF "\r\n" : CONTENT_JSON);
}

/* Stage 3 */

static void on_logged(struct connection_request *request)
{
    if (request->ingest.submission.outcome == OUTCOME_STORED)
        reply(live_of(request));
    else
        exchange_fail_outcome(end(live_of(request)));
}

static void log_or_reply(struct live_request *live)
{
    if (!live->is_snapshot) {
        reply(live);
        return;
    }
    struct exchange *exchange = live->exchange;
    struct live_read *read = &live->read;
    struct served_record record = {read->query.stream, read->query.key, read->step_count,
                                   buffer_slice(&read->record)};
    struct submission *submission = submission_of(exchange);
    *submission =
        (struct submission){.stream = exchange->events.stream_decoders->stream->name, .live = read};
    size_t size = entry_served_size_bound(&record);
    if (!live_read_take_memory(read, size)) {
        fail_memory(live);
        return;
    }
    buffer_set_capacity(&submission->entry, size);
    entry_add_served(&submission->entry, &record);
    connection_request_submit(&exchange->request, &exchange->connection, on_logged);
}

/* Stage 2 */

static void print(struct live_request *live)
{
    struct example example = {0};
    struct error error;
    bool is_parsed = example_parse(&example, buffer_slice(&live->read.record), &error);
    assert(is_parsed);
    print_example(&live->line, &example);
    buffer_add_byte(&live->line, '\n');
    example_release(&example);
}

static void run_printing(struct connection_job *job)
{
    if (connection_job_is_wanted(job))
        print(CONTAINER_OF(job, struct live_request, job));
}

static void finish_printing(struct connection_job *job)
{
    struct live_request *live = CONTAINER_OF(job, struct live_request, job);
    if (connection_job_is_wanted(job))
        log_or_reply(live);
    else
        exchange_fail(end(live), 503,
                      "the server is stopping, or could not print the record within "
                      "limits.request_time");
}

static void take_record(struct live_request *live)
{
    size_t size = live->read.record.size;
    if (live->wants_protobuf) {
        log_or_reply(live);
    } else if (!live_read_take_memory(&live->read, PRINTING_FACTOR * size)) {
        fail_memory(live);
    } else if (size <= PRINTED_ON_LOOP_BYTES) {
        print(live);
        log_or_reply(live);
    } else {
        live->job = (struct connection_job){.run = run_printing, .finish = finish_printing};
        connection_job_start(&live->job, &live->exchange->connection);
    }
}

/* Stage 1 */

static void on_read(struct connection_request *request)
{
    struct live_request *live = live_of(request);
    enum outcome outcome = request->ingest.submission.outcome;
    if (outcome == OUTCOME_TOO_LARGE) {
        fail_memory(live);
    } else if (outcome != OUTCOME_STORED) {
        exchange_fail_outcome(end(live));
    } else if (live->read.record.size == 0) {
        live->exchange->is_probe = true;
        /* Clients tell this from other 404s by its text. */
        exchange_fail(end(live), 404, "this key has no open session");
    } else {
        take_record(live);
    }
}

/* Each of these replies if it fails. */

static bool read_key(struct live_request *live, const struct stream *stream, struct slice encoded)
{
    struct event_request *events = &live->exchange->events;
    if (!event_request_read_key(live->exchange, encoded))
        return false;
    struct value value = {
        slice_between(live->key, slice_put(live->key, slice_of(events->key, events->key_size))),
        VALUE_TEXT, 0};
    struct refusal refusal;
    return session_key_read(&stream->key, &value, &live->key_digits, &live->read.query.key,
                            &refusal) ||
           exchange_fail(live->exchange, 400, "the session key in the URL: %s",
                         refusal.error.message);
}

static bool read_last(struct live_request *live, const struct stream *stream, struct slice text)
{
    int64_t count;
    struct error ignored;
    if (!scalar_to_int64((struct scalar){SCALAR_NUMBER, text}, &count, &ignored) || count < 1 ||
        (uint64_t)count > stream->live_steps)
        return exchange_fail(live->exchange, 400,
                             "last: expected 1 to %" PRIu64 ", which is live.steps, got \"%s\"",
                             stream->live_steps, url_excerpt(text).text);
    live->read.query.last = (size_t)count;
    return true;
}

static bool read_id(struct live_request *live, struct slice text)
{
    size_t size = 0;
    if (url_decode_form(text, live->id, sizeof live->id, &size) != URL_DECODED || size == 0 ||
        !text_is_utf8(slice_of(live->id, size)))
        return exchange_fail(live->exchange, 400,
                             "id: expected 1 to %d bytes of UTF-8, percent-encoded, got \"%s\"",
                             LIVE_ID_MAX, url_excerpt(text).text);
    live->read.query.id = slice_of(live->id, size);
    return true;
}

static bool read_parameter(struct live_request *live, const struct stream *stream,
                           struct slice name, struct slice value)
{
    if (slice_is(name, "last"))
        return read_last(live, stream, value);
    if (slice_is(name, "id") && live->is_snapshot)
        return read_id(live, value);
    return slice_is(name, "token") || name.size + value.size == 0 ||
           exchange_fail(live->exchange, 400,
                         "the query parameter \"%s\" is unknown; this route takes %slast and token",
                         url_excerpt(name).text, live->is_snapshot ? "id, " : "");
}

static bool read_query(struct live_request *live, const struct http_request *request)
{
    const struct stream *stream = live->exchange->events.stream_decoders->stream;
    live->read.query.stream = slice_of_text(stream->name);
    live->read.query.last = stream->live_steps;
    struct slice query = request->url.query;
    for (struct slice name, value; url_next_parameter(&query, &name, &value);)
        if (!read_parameter(live, stream, name, value))
            return false;
    if (live->is_snapshot && !live->read.query.id.data)
        return exchange_fail(live->exchange, 400,
                             "the query parameter \"id\" is missing; it becomes seqd_request");
    return read_key(live, stream, request->captures[1]);
}

static void begin(struct exchange *exchange, const struct http_request *request, bool is_snapshot)
{
    struct slice accept = request->head->accept;
    struct live_request *live = alloc_zeroed(1, sizeof *live);
    live->exchange = exchange;
    live->is_snapshot = is_snapshot;
    live->wants_protobuf =
        accept.size > 0 && memmem(accept.data, accept.size, PROTOBUF, strlen(PROTOBUF));
    live->read.of_requests.budget = exchange->connection.worker->budget;
    live->read.of_reads.budget = exchange->connection.worker->read_budget;
    live->read.deadline_us =
        clock_steady_us() + 1000 * exchange->decoders->config->limits.request_time_ms;
    *submission_of(exchange) = (struct submission){.live = &live->read};
    if (!read_query(live, request) || (is_snapshot && !exchange_check_intake(exchange)))
        end(live);
    else if (!live_read_take_memory(&live->read, sizeof *live))
        fail_memory(live);
    else
        connection_request_read(&exchange->request, &exchange->connection, on_read);
}

void route_session_read(struct exchange *exchange, const struct http_request *request)
{
    begin(exchange, request, false);
}

void route_session_snapshot(struct exchange *exchange, const struct http_request *request)
{
    begin(exchange, request, true);
}
