#include "source/http/posting.h"

#include <inttypes.h>

#include "util/budget_buffer.h"
#include "util/clock.h"
#include "util/text.h"

/* The reply */

/* Adds the member `name`, with as many of the remarks as a batch keeps. */
static void add_remarks(struct buffer *to, const char *name, const struct remark *remarks,
                        size_t count)
{
    buffer_format(to, "\"%s\": [", name);
    for (size_t i = 0; i < MIN(count, BATCH_REMARKS_MAX); i++) {
        const struct remark *remark = &remarks[i];
        buffer_format(to, "%s{\"index\": %zu, ", i > 0 ? ", " : "", remark->index);
        if (remark->line > 0)
            buffer_format(to, "\"line\": %" PRIu64 ", ", remark->line);
        buffer_add_text(to, "\"field\": ");
        text_add_json(to, slice_of_text(remark->field));
        buffer_add_text(to, ", \"message\": ");
        text_add_json(to, slice_of_text(remark->message));
        buffer_add_text(to, "}");
    }
    buffer_add_text(to, "]");
}

/* Keeps what the reply will say about single events, which is far smaller than the batch. */
static bool keep_errors(struct exchange *exchange, const struct batch *batch, bool is_unreadable)
{
    if (batch->rejected + batch->warned == 0)
        return true;
    struct buffer *text = exchange_reply_body(exchange);
    add_remarks(text, "errors", batch->rejections, batch->rejected);
    if (batch->warned > 0) {
        buffer_add_text(text, ", ");
        add_remarks(text, "warnings", batch->warnings, batch->warned);
    }
    if (is_unreadable) {
        buffer_add_text(text, ", \"error\": ");
        text_add_json(text, slice_of_text(batch->rejections[0].message));
    }
    return budget_buffer_add(&exchange->connection.reservation, &exchange->posting.errors,
                             buffer_slice(text), 0);
}

static void reply_with_receipt(struct exchange *exchange)
{
    struct posting *posting = &exchange->posting;
    const struct batch_counts *counts = &posting->counts;
    batch_counts_count(counts, posting->stream_decoders);
    if (counts->accepted > 0)
        histogram_observe(&exchange->decoders->metrics->ack_duration,
                          clock_steady_us() - posting->received_us);

    struct buffer *body = exchange_reply_body(exchange);
    buffer_add_text(body, "{\"accepted\": ");
    reply_add_number(body, counts->accepted);
    buffer_add_text(body, ", \"rejected\": ");
    reply_add_number(body, counts->rejected);
    buffer_add_text(body, ", ");
    buffer_add_slice(body, posting->errors.size > 0 ? buffer_slice(&posting->errors)
                                                    : slice_of_text("\"errors\": []"));
    buffer_add_text(body, "}\n");
    exchange_reply(exchange, counts->accepted == 0 && counts->rejected > 0 ? 400 : 200,
                   CONTENT_JSON);
}

static void release_batch(struct exchange *exchange)
{
    buffer_free(&exchange->parcel.submission.entry);
    buffer_free(&exchange->parcel.submission.rejected_lines);
    reservation_give(&exchange->connection.reservation, exchange->posting.batch_bytes);
}

static void release_receipt(struct exchange *exchange)
{
    batch_counts_release(&exchange->posting.counts, &exchange->connection.reservation);
    budget_buffer_free(&exchange->connection.reservation, &exchange->posting.errors);
}

static void answer(struct parcel *parcel)
{
    struct exchange *exchange = CONTAINER_OF(parcel, struct exchange, parcel);
    release_batch(exchange);
    /* If no event was to be stored, the reply is true whatever became of the rejected lines. */
    if (exchange->posting.counts.accepted == 0 || exchange_check_outcome(exchange))
        reply_with_receipt(exchange);
    release_receipt(exchange);
}

/* The body */

static void submit(struct exchange *exchange, struct batch *batch)
{
    struct posting *posting = &exchange->posting;
    bool is_unreadable =
        batch->accepted == 0 && batch->rejected_by[REJECT_SYNTAX] == batch->rejected;
    if (batch->rejected > 0 && posting->is_atomic) {
        buffer_free(&batch->entry);
        batch->accepted = batch->warned = 0;
    }
    exchange->parcel = (struct parcel){
        .submission.entry = batch->entry,
        .submission.rejected_lines = batch->rejected_lines,
        .submission.stream = posting->stream_decoders->stream->name,
        .answer = answer,
    };

    if (!batch_counts_take(&posting->counts, batch, posting->stream_decoders,
                           &exchange->connection.reservation) ||
        !keep_errors(exchange, batch, is_unreadable)) {
        release_batch(exchange);
        release_receipt(exchange);
        exchange_fail_memory(exchange);
    } else if (batch->accepted == 0 && batch->rejected_lines.size == 0) {
        answer(&exchange->parcel);
    } else {
        connection_submit(&exchange->connection, &exchange->parcel);
    }
}

void posting_submit(struct exchange *exchange, struct slice body, posting_decoder *decode)
{
    if (!exchange_check_intake(exchange))
        return;
    struct posting *posting = &exchange->posting;
    struct reservation *reservation = &exchange->connection.reservation;
    struct decode_request request = {
        .body = body,
        .key = slice_of(posting->key_size > 0 ? posting->key : NULL, posting->key_size),
        .closes = posting->closes,
        .received_us = clock_wall_us(),
        .reservation = reservation,
    };
    if (posting->has_idempotency_key)
        request.idempotency_key = slice_of(&posting->idempotency_key, sizeof(struct id));
    posting->received_us = clock_steady_us();

    struct batch batch;
    struct error error;
    size_t held_before = reservation->held;
    switch (decode(exchange, &request, &batch, &error)) {
    case DECODE_DONE:
        posting->batch_bytes = reservation->held - held_before;
        submit(exchange, &batch);
        break;
    case DECODE_UNREADABLE:
        exchange_fail(exchange, 400, "%s", error.message);
        break;
    case DECODE_NO_MEMORY:
        exchange_fail_memory(exchange);
        break;
    }
}

/* The head */

static bool read_key(struct exchange *exchange, struct slice encoded)
{
    struct posting *posting = &exchange->posting;
    enum url_status status =
        url_decode(encoded, posting->key, sizeof posting->key, &posting->key_size);
    if (status == URL_BAD_ESCAPE)
        exchange_fail(exchange, 400,
                      "the session key in the URL has a %% without two hex digits; write %%25");
    else if (status == URL_TOO_LONG || encoded.size == 0)
        exchange_fail(exchange, 400, "the session key in the URL must have 1 to %d bytes",
                      STREAM_KEY_MAX);
    else
        return true;
    return false;
}

/* An empty header is a variable that the sender never set, and no key. */
static void note_idempotency_key(struct posting *posting, struct slice header)
{
    posting->has_idempotency_key = header.size > 0;
    if (header.size > 0)
        posting->idempotency_key = id_of(slice_of(NULL, 0), header);
}

bool posting_begin(struct exchange *exchange, const struct request *request, bool has_key)
{
    struct posting *posting = &exchange->posting;
    posting->is_atomic = posting->closes = false;
    posting->key_size = 0;
    note_idempotency_key(posting, request->head->idempotency_key);
    return (!has_key || read_key(exchange, request->captures[1])) &&
           exchange_check_intake(exchange);
}
