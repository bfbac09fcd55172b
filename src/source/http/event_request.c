#include "source/http/event_request.h"

#include <inttypes.h>
#include <stdio.h>

#include "codec/json/split.h"
#include "util/budget_buffer.h"
#include "util/text.h"

/* The reply */

static void add_remark(struct buffer *to, const struct remark *remark)
{
    buffer_format(to, "{\"index\": %zu, ", remark->index);
    if (remark->line > 0)
        buffer_format(to, "\"line\": %" PRIu64 ", ", remark->line);
    /* This is the one reason for which the same event may be taken later. */
    if (strcmp(remark->reason, reject_reason_name(REJECT_RATE)) == 0)
        buffer_format(to, "\"reason\": \"%s\", ", remark->reason);
    buffer_add_text(to, "\"field\": ");
    text_add_json(to, slice_of_text(remark->field));
    buffer_add_text(to, ", \"message\": ");
    text_add_json(to, slice_of_text(remark->message));
    buffer_add_text(to, "}");
}

/* Adds the member `name`. The remarks beyond BATCH_REMARKS_MAX are in `more`. */
static void add_remarks(struct buffer *to, const char *name, const struct remark *first,
                        const struct remark *more, size_t count)
{
    buffer_format(to, "\"%s\": [", name);
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(to, i > 0 ? ", " : "");
        add_remark(to, i < BATCH_REMARKS_MAX ? &first[i] : &more[i - BATCH_REMARKS_MAX]);
    }
    buffer_add_text(to, "]");
}

static bool looks_like_csv(struct slice body, const struct csv_rules *rules)
{
    struct slice text = split_trim(body);
    if (split_looks_like_json(text) || text.data[0] == '[')
        return false;
    if (rules->delimiter.text[0] || rules->column_count > 0)
        return true;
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

/* Applies ?atomic, and keeps what the reply will say about single events, which is far smaller than
 * the batch. */
static bool on_decoded(struct ingest_request *ingest, const struct ingest_body *body,
                       struct batch *batch)
{
    if (batch->counts.rejected + batch->counts.warned == 0)
        return true;
    struct exchange *exchange = CONTAINER_OF(ingest, struct exchange, request.ingest);
    bool is_unreadable = batch_counts_acknowledged(&batch->counts) == 0 &&
                         batch->counts.rejected_by[REJECT_SYNTAX] == batch->counts.rejected;
    if (batch->counts.accepted == 0 && body->format == BODY_JSON && !body->decode.closes &&
        !body->decode.events_at &&
        looks_like_csv(body->decode.body, &exchange->events.stream_decoders->stream->csv))
        suggest_csv(&batch->rejections[0]);
    if (batch->counts.rejected > 0 && exchange->events.is_atomic)
        ingest_body_drop_accepted(body, batch);

    struct buffer *text = exchange_reply_body(exchange);
    add_remarks(text, "errors", batch->rejections, (struct remark *)batch->more_rejections.data,
                MIN(batch->counts.rejected, exchange->events.errors_max));
    if (batch->counts.warned > 0) {
        buffer_add_text(text, ", ");
        add_remarks(text, "warnings", batch->warnings, NULL,
                    MIN(batch->counts.warned, BATCH_REMARKS_MAX));
    }
    if (is_unreadable || batch_counts_are_over_rate(&batch->counts)) {
        buffer_add_text(text, ", \"error\": ");
        text_add_json(text, slice_of_text(batch->rejections[0].message));
    }
    return budget_buffer_add(body->decode.reservation, &ingest->remarks, buffer_slice(text), 0);
}

void event_request_reply_pixel(struct exchange *exchange)
{
    static const char transparent_gif[] =
        "GIF89a\1\0\1\0\x80\0\0" /* 1 x 1, with a table of two colours */
        "\0\0\0\xff\xff\xff"     /* the table */
        "!\xf9\4\1\0\0\0\0"      /* colour 0 is transparent */
        ",\0\0\0\0\1\0\1\0\0"    /* an image of 1 x 1 */
        "\2\2\x44\1\0;";         /* its pixel, and the end */
    buffer_add_slice(exchange_reply_body(exchange),
                     slice_of(transparent_gif, sizeof transparent_gif - 1));
    exchange_reply(exchange, 200, "Content-Type: image/gif\r\nCache-Control: no-store\r\n");
}

static void reply_over_rate(struct exchange *exchange, uint64_t retry_after_s)
{
    char headers[sizeof CONTENT_JSON "Retry-After: 18446744073709551615\r\n"];
    snprintf(headers, sizeof headers, CONTENT_JSON "Retry-After: %" PRIu64 "\r\n", retry_after_s);
    exchange_reply(exchange, 429, headers);
}

/* The memory goes back before the reply, or the sender's next request may find it still taken. */
static void answer(struct connection_request *request)
{
    struct exchange *exchange = CONTAINER_OF(request, struct exchange, request);
    struct ingest_request *ingest = &request->ingest;
    const struct batch_counts *counts = &ingest->counts;
    /* If no event was to be stored, the reply is true whatever became of the rejected lines. */
    if (counts->logged > 0 && ingest->submission.outcome != OUTCOME_STORED) {
        ingest_request_release(ingest);
        exchange_fail_outcome(exchange);
        return;
    }
    ingest_request_acknowledge(ingest);
    if (exchange->events.route && exchange->events.route->is_pixel && counts->rejected == 0) {
        ingest_request_release(ingest);
        event_request_reply_pixel(exchange);
        return;
    }
    struct buffer *body = exchange_reply_body(exchange);
    buffer_add_text(body, "{\"accepted\": ");
    reply_add_number(body, batch_counts_acknowledged(counts));
    buffer_add_text(body, ", \"rejected\": ");
    reply_add_number(body, counts->rejected);
    buffer_add_text(body, ", ");
    buffer_add_slice(body, ingest->remarks.size > 0 ? buffer_slice(&ingest->remarks)
                                                    : slice_of_text("\"errors\": []"));
    buffer_add_text(body, "}\n");
    int status = batch_counts_acknowledged(counts) == 0 && counts->rejected > 0 ? 400 : 200;
    ingest_request_release(ingest);
    if (batch_counts_are_over_rate(counts))
        reply_over_rate(exchange, counts->retry_after_s);
    else
        exchange_reply(exchange, status, CONTENT_JSON);
}

/* The body */

void event_request_submit(struct exchange *exchange, struct slice bytes, enum body_format format,
                          const struct audio_request *audio)
{
    struct connection *connection = &exchange->connection;
    const struct event_request *events = &exchange->events;
    struct ingest_body body = {
        .stream_decoders = events->stream_decoders,
        .format = format,
        .memory_policy = MEMORY_REFUSE,
        .decode.body = bytes,
        .decode.key = slice_of(events->key_size > 0 ? events->key : NULL, events->key_size),
        .decode.closes = events->closes,
        .decode.events_at = events->route ? events->route->events_at : NULL,
        .decode.rejections_max = events->errors_max,
        .decode.reservation = &connection->reservation,
        .audio = audio,
        .on_decoded = on_decoded,
    };
    if (events->has_idempotency_key)
        body.decode.idempotency_key = slice_of(&events->idempotency_key, sizeof(struct id));

    struct ingest_request *ingest = &exchange->request.ingest;
    struct error error;
    enum ingest_status status =
        ingest_request_prepare(ingest, connection->worker->intake, &body, &error);
    if (status == INGEST_NO_MEMORY)
        exchange_fail_memory(exchange);
    else if (status != INGEST_READY)
        exchange_fail(exchange, status == INGEST_REFUSED ? 503 : 400, "%s", error.message);
    else if (ingest->counts.logged == 0 && ingest->submission.rejected_lines.size == 0)
        answer(&exchange->request);
    else
        connection_request_submit(&exchange->request, connection, answer);
}

/* The head */

bool event_request_read_key(struct exchange *exchange, struct slice encoded)
{
    struct event_request *events = &exchange->events;
    enum url_status status =
        url_decode(encoded, events->key, sizeof events->key, &events->key_size);
    if (status == URL_BAD_ESCAPE)
        return exchange_fail(
            exchange, 400,
            "the session key in the URL has a %% without two hex digits; write %%25");
    return (status == URL_DECODED && encoded.size > 0) ||
           exchange_fail(exchange, 400, "the session key in the URL must have 1 to %d bytes",
                         STREAM_KEY_MAX);
}

bool event_request_begin(struct exchange *exchange, const struct http_request *request,
                         bool has_key)
{
    struct event_request *events = &exchange->events;
    events->is_atomic = events->closes = false;
    events->errors_max = BATCH_REMARKS_MAX;
    events->key_size = 0;
    /* An empty header usually comes from a variable that the sender never set, so it is no key. */
    events->has_idempotency_key = request->head->idempotency_key.size > 0;
    if (events->has_idempotency_key)
        events->idempotency_key = id_of(slice_of(NULL, 0), request->head->idempotency_key);
    return (!has_key || event_request_read_key(exchange, request->captures[1])) &&
           exchange_check_intake(exchange);
}

bool event_request_read_flag(struct exchange *exchange, const char *name, struct slice value,
                             bool *flag)
{
    /* Python's HTTP clients write True. */
    *flag = slice_is_caseless(value, "true") || slice_is(value, "1");
    return *flag || slice_is_caseless(value, "false") || slice_is(value, "0") ||
           exchange_fail(exchange, 400, "%s: expected true or false, got \"%s\"", name,
                         url_excerpt(value).text);
}

bool event_request_decode_parameter(struct exchange *exchange, struct slice name,
                                    struct slice value, struct query_parameter *decoded)
{
    uint8_t *text = decoded->text;
    size_t name_size = 0, value_size = 0;
    bool is_decoded =
        url_decode_form(name, text, sizeof decoded->text, &name_size) == URL_DECODED &&
        url_decode_form(value, text + name_size, sizeof decoded->text - name_size, &value_size) ==
            URL_DECODED;
    decoded->name = slice_of(text, name_size);
    decoded->value = slice_of(text + name_size, value_size);
    return is_decoded ||
           exchange_fail(exchange, 400,
                         "the query parameter \"%s\" has a %% without two hex digits; write %%25",
                         url_excerpt(name).text);
}
