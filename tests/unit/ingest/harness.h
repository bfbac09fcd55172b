/* Decodes a body for a stream, and writes the outcome as text that a table can hold:
 *
 *     key{context cells}(step cells)(step cells)$#id _ !index:field
 *
 * Cells are in the order of their features' names; `-` is absent or lacking, and `$` an ending.
 * Ids are numbered from 1 as they first appear, 0 being none. `_` keeps a rejected event's place.
 */
#pragma once

#include <inttypes.h>

#include "config/load.h"
#include "entry/entry.h"
#include "ingest/decode.h"
#include "schema/row.h"
#include "support/unit.h"

/* Unlike ck_assert(), it costs nothing while it holds. */
#define REQUIRE(condition) ((condition) ? (void)0 : ck_abort_msg("%s", #condition))

#define HARNESS_RECEIVED_US 1766650000123456

struct harness {
    struct config *config;
    const struct stream *stream;
    struct scratch scratch;
    struct decoder *decoder;
    struct budget budget;
    struct reservation reservation;
    struct decode_request request;
    struct batch batch;
    struct error error;
    struct buffer shown;
    struct id request_id;
    struct id ids[16]; /* zeros, then those seen so far */
    size_t id_count;
};

/* `keys` is the inside of a YAML flow mapping. The session key is `k`. */
static inline void harness_open(struct harness *harness, const char *keys)
{
    *harness = (struct harness){.budget.limit = GIB};
    struct buffer yaml = {0};
    buffer_format(&yaml, "streams: {s: {session_key: k, %s}}", keys);
    harness->config = config_parse("test.yaml", buffer_slice(&yaml), &harness->error);
    buffer_free(&yaml);
    ck_assert_msg(harness->config, "%s", harness->error.message);
    harness->stream = harness->config->streams[0];
    harness->decoder = decoder_new(harness->stream, &harness->scratch);
    harness->reservation.budget = &harness->budget;
    harness->request.reservation = &harness->reservation;
    harness->request.received_us = HARNESS_RECEIVED_US;
}

static inline void harness_drop_batch(struct harness *harness)
{
    buffer_free(&harness->batch.entry);
    buffer_free(&harness->batch.rejected_lines);
    reservation_give(&harness->reservation, harness->reservation.held);
}

static inline void harness_close(struct harness *harness)
{
    harness_drop_batch(harness);
    buffer_free(&harness->shown);
    decoder_free(harness->decoder);
    scratch_release(&harness->scratch);
    config_free(harness->config);
}

/* The padding holds bytes that would mislead a reader that took them for the body's. */
static inline enum decode_status harness_decode(struct harness *harness, struct slice text)
{
    harness_drop_batch(harness);
    struct buffer body = {0};
    buffer_set_capacity(&body, text.size);
    buffer_add_slice(&body, text);
    memset(body.data + body.size, '}', BUFFER_PADDING);
    harness->request.body = buffer_slice(&body);
    struct batch *batch = &harness->batch;
    enum decode_status status =
        decode_json(harness->decoder, &harness->request, batch, &harness->error);
    buffer_free(&body);
    REQUIRE(harness->reservation.held == batch->entry.capacity + batch->rejected_lines.capacity);
    REQUIRE(status == DECODE_DONE ||
            harness->reservation.held + batch->counts.accepted + batch->counts.rejected == 0);
    return status;
}

static inline void show_payload(struct buffer *to, enum feature_type type, struct slice payload)
{
    for (struct cursor from = cursor_of(payload); cursor_left(&from) > 0;) {
        buffer_add_text(to, from.at == payload.data ? "" : ",");
        if (type == FEATURE_FLOAT) {
            float value;
            memcpy(&value, cursor_bytes(&from, sizeof value).data, sizeof value);
            buffer_format(to, "%g", value);
        } else if (type == FEATURE_STRING || type == FEATURE_BYTES) {
            REQUIRE(cursor_varint(&from) == 0x0a);
            buffer_add_slice(to, cursor_sized(&from));
        } else {
            buffer_format(to, "%" PRId64, (int64_t)cursor_varint(&from));
        }
        REQUIRE(!from.failed);
    }
}

static inline void show_context(struct buffer *to, const struct stream *stream, struct slice row)
{
    const uint8_t *at = row.data;
    for (size_t i = 0; i < stream->context_count; i++) {
        buffer_add_text(to, i == 0 ? "{" : " ");
        struct slice cell = row_take_context_cell(&at, row.data + row.size);
        if (cell.data)
            show_payload(to, stream->context[i].type, cell);
        else
            buffer_add_text(to, "-");
    }
    buffer_add_text(to, "}");
    REQUIRE(at == row.data + row.size);
}

static inline void show_event(struct buffer *to, const struct stream *stream,
                              const struct event *event)
{
    buffer_add_slice(to, event->key);
    if (event->context.size > 0)
        show_context(to, stream, event->context);
    const uint8_t *at = event->steps.data;
    for (size_t step = 0; step < event->step_count; step++) {
        for (size_t i = 0; i < stream->step_count; i++) {
            buffer_add_text(to, i == 0 ? "(" : " ");
            struct slice cell = row_take_cell(&at);
            if (row_is_lacking(cell))
                buffer_add_text(to, "-");
            else
                show_payload(to, stream->steps[i].type, cell);
        }
        buffer_add_text(to, ")");
    }
    REQUIRE(at == event->steps.data + event->steps.size);
    buffer_add_text(to, event->ends ? "$" : "");
}

static inline void show_ids(struct harness *harness, const struct event *event)
{
    for (size_t i = 0; i < event->id_count; i++) {
        size_t at = 0;
        while (at <= harness->id_count &&
               memcmp(&harness->ids[at], &event->ids[i], sizeof(struct id)) != 0)
            at++;
        REQUIRE(at < COUNT_OF(harness->ids));
        harness->ids[at] = event->ids[i];
        harness->id_count += at > harness->id_count;
        buffer_format(&harness->shown, "#%zu", at);
    }
}

static inline void show_entry(struct harness *harness)
{
    struct cursor from = cursor_of(buffer_slice(&harness->batch.entry));
    REQUIRE(cursor_varint(&from) == ENTRY_BATCH);
    struct batch_head head;
    entry_take_batch_head(&from, &head);
    REQUIRE(slice_is(head.stream, "s") && head.version == harness->stream->version);
    REQUIRE(!head.origin.id == !harness->request.idempotency_key.data);
    harness->request_id = head.origin.id ? *head.origin.id : (struct id){0};
    const struct batch *batch = &harness->batch;
    for (size_t i = 0; i < batch->counts.accepted + (head.origin.id ? batch->counts.rejected : 0);
         i++) {
        struct event event;
        entry_take_event(&from, &event);
        REQUIRE(!from.failed);
        show_event(&harness->shown, harness->stream, &event);
        show_ids(harness, &event);
        buffer_add_text(&harness->shown, event.is_rejected ? "_ " : " ");
    }
    REQUIRE(cursor_left(&from) == 0);
}

static inline const char *harness_run(struct harness *harness, struct slice body)
{
    enum decode_status status = harness_decode(harness, body);
    if (status != DECODE_DONE)
        return status == DECODE_UNREADABLE ? "unreadable" : "no memory";
    const struct batch *batch = &harness->batch;
    struct buffer *shown = &harness->shown;
    shown->size = 0;
    if (batch->entry.size > 0)
        show_entry(harness);
    for (size_t i = 0; i < MIN(batch->counts.rejected, BATCH_REMARKS_MAX); i++) {
        const struct remark *rejection = &batch->rejections[i];
        buffer_format(shown, "!%zu%s%s ", rejection->index, rejection->field[0] ? ":" : "",
                      rejection->field);
    }
    shown->size -= shown->size > 0;
    return buffer_text(shown);
}

/* A body is written with ' for ", which spares a thicket of backslashes. */
static inline const char *harness_run_text(struct harness *harness, const char *text)
{
    struct buffer body = {0};
    for (; *text; text++)
        buffer_add_byte(&body, *text == '\'' ? '"' : (uint8_t)*text);
    const char *shown = harness_run(harness, buffer_slice(&body));
    buffer_free(&body);
    return shown;
}
