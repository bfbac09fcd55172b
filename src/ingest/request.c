#include "ingest/request.h"

#include <stdio.h>

#include "entry/entry.h"
#include "util/budget_buffer.h"
#include "util/log.h"
#include "util/log_limit.h"
#include "util/random.h"
#include "util/wire.h"

/* Preparing */

static enum decode_status decode(const struct ingest_body *body, struct batch *batch,
                                 struct buffer *remarks, struct error *error)
{
    struct stream_decoders *stream = body->stream_decoders;
    decoder_set_build(stream, body->format);
    if (body->format == BODY_JSON)
        return decode_json(stream->decoder, &body->decode, batch, error);
    if (body->format == BODY_CSV)
        return decode_csv(stream->decoder, &body->decode, batch, error);
    if (body->format == BODY_AUDIO)
        return decode_audio(stream->decoder, &body->decode, body->audio, batch, error);
    return decode_proto(stream->proto_decoder, &body->decode, batch, remarks, error);
}

/* Puts rejections or warnings on the status page, and in the log unless the stream has had such a
 * message lately. */
static void report_remarks(const struct stream_decoders *stream_decoders,
                           struct remark_history *history, const char *verb,
                           const struct remark *remarks, size_t count)
{
    if (count == 0)
        return;
    int64_t wall_us = clock_wall_us();
    for (size_t i = MIN(count, RECENT_MAX); i-- > 0;)
        recent_add_remark(&history->latest, wall_us, remarks[i].reason, remarks[i].field,
                          remarks[i].message);
    if (log_limit_allows(&history->quiet_until_us))
        log_message(LEVEL_WARNING, "stream %s: %s %zu of a request's events, the first for: %s%s%s",
                    stream_decoders->stream->name, verb, count, remarks->field,
                    remarks->field[0] ? ": " : "", remarks->message);
}

static bool keep_defaulted(struct ingest_request *request, const struct batch *batch,
                           const struct stream *stream)
{
    struct slice all = slice_of(batch->defaulted, stream->step_count * sizeof(uint64_t));
    for (size_t i = 0; batch->counts.accepted > 0 && i < stream->step_count; i++)
        if (batch->defaulted[i] > 0)
            return budget_buffer_add(request->reservation, &request->defaulted, all, 0);
    return true;
}

/* Takes all of the body or nothing. */
static enum ingest_status take_body(struct ingest_request *request, const struct ingest_body *body,
                                    int64_t wall_us, struct error *error)
{
    struct stream_decoders *stream = body->stream_decoders;
    struct reservation *reservation = body->decode.reservation;
    size_t held_before = reservation->held;
    *request = (struct ingest_request){
        .submission.stream = stream->stream->name,
        .submission.order = wall_us,
        .body_bytes = body->decode.body.size,
        .reservation = reservation,
        .received_us = body->decode.steady_us,
    };
    struct batch batch;
    enum decode_status status = decode(body, &batch, &request->remarks, error);
    if (status != DECODE_DONE)
        return status == DECODE_UNREADABLE ? INGEST_UNREADABLE : INGEST_NO_MEMORY;

    bool has_memory = (!body->on_decoded || body->on_decoded(request, body, &batch)) &&
                      keep_defaulted(request, &batch, stream->stream);
    budget_buffer_free(reservation, &batch.more_rejections);
    decoder_set_hold(stream->decoders);
    request->stream_decoders = stream;
    request->counts = batch.counts;
    request->submission.entry = batch.entry;
    request->submission.largest_context_bytes = batch.counts.largest_context_bytes;
    request->submission.rejected_lines = batch.rejected_lines;
    request->reserved_bytes = reservation->held - held_before;
    if (!has_memory) {
        request->submission.outcome = OUTCOME_REFUSED;
        ingest_request_release(request);
        return INGEST_NO_MEMORY;
    }
    report_remarks(stream, &stream->metrics->rejections, "rejected", batch.rejections,
                   batch.counts.rejected);
    report_remarks(stream, &stream->metrics->warnings, "warned of", batch.warnings,
                   batch.counts.warned);
    return INGEST_READY;
}

/* Halves the body, at the end of a line, until it fits. */
static enum ingest_status take_lines(struct ingest_request *request, struct ingest_body body,
                                     int64_t wall_us, struct error *error)
{
    /* Kafka may keep part of a batch that it refuses, so the source's own retry needs an id. */
    uint64_t random[2];
    if (body.stream_decoders->decoders->config->kafka.brokers) {
        random_fill(random, sizeof random);
        body.decode.idempotency_key = slice_of(random, sizeof random);
    }
    struct slice *text = &body.decode.body;
    while (take_body(request, &body, wall_us, error) != INGEST_READY) {
        const uint8_t *end = memrchr(text->data, '\n', text->size / 2);
        if (!end)
            end = memchr(text->data, '\n', text->size - 1);
        if (end)
            *text = slice_between(text->data, end + 1);
        else if (body.decode.reservation->never_fits && body.decode.line_max_bytes != 1)
            body.decode.line_max_bytes = 1; /* rejects the line unread */
        else
            return INGEST_WAIT;
    }
    return INGEST_READY;
}

/* An archived batch keeps the place of each rejected event, which may take a few bytes more once
 * the batch is divided among partitions. */
static bool exceeds_log(const struct ingest_request *request, struct intake *intake)
{
    if (!intake->batch_max_bytes || request->counts.logged == 0)
        return false;
    size_t places = request->stream_decoders->stream->archive ? request->counts.rejected : 0;
    return request->submission.entry.size + VARINT_MAX * places > intake->batch_max_bytes(intake);
}

/* A body that is too large would come back for ever, so it is rejected. While earlier requests
 * share its reservation, it may only seem never to fit. */
static enum ingest_status take_or_reject(struct ingest_request *request, struct intake *intake,
                                         struct ingest_body *body, int64_t wall_us,
                                         struct error *error)
{
    struct decode_request *decode = &body->decode;
    decode->is_too_large |=
        decode->body.size > body->stream_decoders->decoders->config->limits.body_bytes;
    enum ingest_status status = take_body(request, body, wall_us, error);
    if (status == INGEST_READY && exceeds_log(request, intake)) {
        request->submission.outcome = OUTCOME_REFUSED;
        ingest_request_release(request);
        decode->exceeds_log = decode->keeps_rejected = true;
        status = take_body(request, body, wall_us, error);
    }
    if (status != INGEST_NO_MEMORY || !decode->reservation->never_fits ||
        body->memory_policy == MEMORY_WAIT)
        return status;
    decode->is_too_large = true;
    return take_body(request, body, wall_us, error);
}

enum ingest_status ingest_request_prepare(struct ingest_request *request, struct intake *intake,
                                          const struct ingest_body *body, struct error *error)
{
    assert(!request->stream_decoders);
    struct ingest_body timed = *body;
    timed.decode.rate_limit = body->stream_decoders->rate_limit;
    timed.decode.steady_us = clock_steady_us();
    int64_t wall_us = clock_wall_us();
    if (!body->has_received_us)
        timed.decode.received_us = wall_us;
    if (body->memory_policy == MEMORY_TAKE_FEWER_LINES)
        return take_lines(request, timed, wall_us, error);
    const char *refusal = intake->refusal(intake);
    if (refusal) {
        error_set(error, "%s", refusal);
        return INGEST_REFUSED;
    }
    enum ingest_status status = body->decode.rejects_unreadable
                                    ? take_or_reject(request, intake, &timed, wall_us, error)
                                    : take_body(request, &timed, wall_us, error);
    return status == INGEST_NO_MEMORY && body->memory_policy == MEMORY_WAIT ? INGEST_WAIT : status;
}

void ingest_body_drop_accepted(const struct ingest_body *body, struct batch *batch)
{
    rate_limit_refund_all(body->decode.rate_limit, buffer_slice(&batch->entry));
    buffer_free(&batch->entry);
    batch->counts.accepted = batch->counts.skipped = 0;
    batch->counts.logged = batch->counts.warned = 0;
}

/* After the outcome */

/* Adding zero would still take the cache line from the other loops. */
static void add(metric *to, uint64_t amount)
{
    if (amount > 0)
        atomic_fetch_add_explicit(to, amount, memory_order_relaxed);
}

void ingest_request_count(const struct ingest_request *request)
{
    const struct batch_counts *counts = &request->counts;
    const struct stream_decoders *stream = request->stream_decoders;
    struct stream_metrics *metrics = stream->metrics;
    if (batch_counts_acknowledged(counts) > 0) {
        add(&metrics->accepted, batch_counts_acknowledged(counts));
        add(&metrics->skipped, counts->skipped);
        add(&metrics->steps_skipped, counts->skipped_steps);
        add(&metrics->steps_accepted, counts->steps);
        add(&metrics->stepless, counts->stepless);
        add(&metrics->unknown_fields, counts->unknown_fields);
        for (size_t reason = 0; reason < WARNING_REASON_COUNT; reason++)
            add(&metrics->warned[reason], counts->warned_by[reason]);
    }
    for (size_t i = 0; i < request->defaulted.size / sizeof(uint64_t); i++)
        if (stream->defaults[i])
            add(&stream->defaults[i]->defaulted,
                u64_get(request->defaulted.data + i * sizeof(uint64_t)));
    for (size_t reason = 0; reason < REJECT_REASON_COUNT; reason++)
        add(&metrics->rejected[reason], counts->rejected_by[reason]);
    add(&metrics->rejected_unkept, counts->rejected_unkept);
}

void ingest_request_acknowledge(const struct ingest_request *request)
{
    ingest_request_count(request);
    if (request->counts.logged > 0)
        histogram_observe(&request->stream_decoders->decoders->metrics->ack_duration,
                          clock_steady_us() - request->received_us);
}

void ingest_request_release(struct ingest_request *request)
{
    if (!request->stream_decoders)
        return;
    if (request->submission.outcome != OUTCOME_STORED)
        rate_limit_refund_all(request->stream_decoders->rate_limit,
                              buffer_slice(&request->submission.entry));
    buffer_free(&request->submission.entry);
    buffer_free(&request->submission.rejected_lines);
    buffer_free(&request->defaulted);
    buffer_free(&request->remarks);
    reservation_give(request->reservation, request->reserved_bytes);
    decoder_set_release(request->stream_decoders->decoders);
    request->stream_decoders = NULL;
}

/* Submitting in parts */

static struct cursor events_of(const struct buffer *entry)
{
    return entry_open_batch(buffer_slice(entry), &(struct batch_head){0});
}

bool ingest_request_hold_back_half(struct ingest_request *request)
{
    struct buffer *entry = &request->submission.entry;
    struct cursor events = events_of(entry);
    size_t half_bytes = cursor_left(&events) / 2;
    size_t back_bytes = 0;
    while (cursor_left(&events) > half_bytes) {
        struct event event;
        entry_take_event(&events, &event);
        if (cursor_left(&events) > 0)
            back_bytes = cursor_left(&events);
    }
    entry->size -= back_bytes;
    request->held_back_bytes += back_bytes;
    return back_bytes > 0;
}

bool ingest_request_take_held_back(struct ingest_request *request)
{
    if (request->held_back_bytes == 0)
        return false;
    struct buffer *entry = &request->submission.entry;
    size_t head_bytes = (size_t)(events_of(entry).at - entry->data);
    memmove(entry->data + head_bytes, entry->data + entry->size, request->held_back_bytes);
    entry->size = head_bytes + request->held_back_bytes;
    request->held_back_bytes = 0;
    request->is_partly_stored = true;
    request->submission.rejected_lines.size = 0;
    return true;
}
