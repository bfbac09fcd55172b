#include "ingest/batch_writer.h"

#include <stdio.h>

#include "schema/base64.h"
#include "util/alloc.h"
#include "util/budget_buffer.h"
#include "util/clock.h"
#include "util/text.h"

#define LINES_BEYOND_BODY MIB
/* More than a line's names, punctuation, time and reason take. */
#define REJECTION_FRAME_BYTES 160

void batch_writer_init(struct batch_writer *writer, const struct stream *stream)
{
    *writer = (struct batch_writer){
        .stream = stream,
        .defaulted = alloc_zeroed(stream->step_count, sizeof *writer->defaulted),
    };
}

void batch_writer_release(struct batch_writer *writer)
{
    free(writer->defaulted);
}

void batch_writer_begin(struct batch_writer *writer, const struct decode_request *request,
                        struct batch *batch)
{
    writer->request = request;
    writer->batch = batch;
    writer->keeps_lines = true;
    writer->line = request->first_line;
    memset(writer->defaulted, 0, writer->stream->step_count * sizeof *writer->defaulted);
    memset(batch, 0, offsetof(struct batch, rejections));
    batch->defaulted = writer->defaulted;
}

static inline bool add_event(struct batch_writer *writer, const struct event *event)
{
    if (!budget_buffer_make_room(writer->request->reservation, &writer->batch->entry,
                                 event_size_bound(event)))
        return false;
    entry_add_event(&writer->batch->entry, event);
    return true;
}

static bool has_origin(const struct decode_request *request)
{
    return request->idempotency_key.data || request->producer.id;
}

/* The events of a retried request or Batch are matched with the first attempt's by position. So a
 * rejected event leaves a placeholder in the entry. */
static bool add_placeholders(struct batch_writer *writer, size_t count)
{
    for (size_t i = 0; has_origin(writer->request) && i < count; i++)
        if (!add_event(writer, &(struct event){.is_rejected = true}))
            return false;
    return true;
}

/* The id of a request that has an Idempotency-Key. It is stored, so this must never change. */
static struct id request_id(const struct decode_request *request)
{
    struct id parts[] = {
        id_of(request->idempotency_key, request->body),
        id_of(slice_of_text(request->closes ? "close" : "events"), request->key),
    };
    return id_of(slice_of(NULL, 0), slice_of(parts, sizeof parts));
}

static bool begin_entry(struct batch_writer *writer)
{
    const struct decode_request *request = writer->request;
    size_t size = 2 + 3 * VARINT_MAX + strlen(writer->stream->name) + sizeof(struct id);
    if (!budget_buffer_make_room(request->reservation, &writer->batch->entry, size))
        return false;
    bool has_id = request->idempotency_key.data != NULL;
    struct id id = has_id ? request_id(request) : (struct id){0};
    entry_begin_batch(&writer->batch->entry, writer->stream,
                      has_id ? (struct origin){&id, 0} : request->producer);
    return add_placeholders(writer, writer->batch->counts.rejected);
}

/* Copies whole characters, as many as fit, as a C string. */
static void copy_text(char *to, size_t room, struct slice text)
{
    size_t size = MIN(text.size, room - 1);
    while (size > 0 && size < text.size && (text.data[size] & 0xc0) == 0x80)
        size--;
    *slice_put((uint8_t *)to, slice_of(text.data, size)) = '\0';
}

/* No less than text_add_json() adds between its quotes. */
static size_t json_size_bound(struct slice text, bool is_utf8)
{
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte == '"' || byte == '\\' || byte == '\n')
            size += 2;
        else if (byte < 0x20 || byte == 0x7f)
            size += 6;
        else
            size += byte >= 0x80 && !is_utf8 ? 3 : 1;
    }
    return size;
}

static void add_member(struct buffer *line, const char *opening, struct slice text)
{
    buffer_add_text(line, opening);
    text_add_json(line, text);
}

static bool keep_line(struct batch_writer *writer, const struct remark *rejection, struct slice raw)
{
    const struct decode_request *request = writer->request;
    struct buffer *lines = &writer->batch->rejected_lines;
    if (!request->keeps_rejected && lines->size + raw.size > request->body.size + LINES_BEYOND_BODY)
        return false;
    struct slice field = slice_of_text(rejection->field);
    struct slice message = slice_of_text(rejection->message);
    bool is_utf8 = text_is_utf8(raw);
    size_t size = REJECTION_FRAME_BYTES + json_size_bound(field, false) +
                  json_size_bound(message, false) + json_size_bound(raw, is_utf8) +
                  (is_utf8 ? 0 : (raw.size + 2) / 3 * 4);
    /* The extra is for buffer_format(), with which text_add_json() asks for more than it uses. */
    if (!budget_buffer_make_room(request->reservation, lines, size + 64))
        return false;
    add_member(lines, "{\"time\":", slice_of_text(clock_format(request->received_us / 1000).text));
    add_member(lines, ",\"reason\":", slice_of_text(rejection->reason));
    if (rejection->line > 0)
        buffer_format(lines, ",\"line\":%llu", (unsigned long long)rejection->line);
    add_member(lines, ",\"field\":", field);
    add_member(lines, ",\"message\":", message);
    add_member(lines, ",\"raw\":", raw);
    if (!is_utf8) {
        buffer_add_text(lines, ",\"raw_base64\":\"");
        base64_encode(lines, raw);
        buffer_add_byte(lines, '"');
    }
    buffer_add_text(lines, "}\n");
    return true;
}

/* Some trackers repeat their token in the body. It must not reach a file, the log or a reply. */
static void hide_tokens(const struct names *tokens, void *text, size_t size)
{
    uint8_t *end = (uint8_t *)text + size;
    for (size_t i = 0; i < tokens->count; i++) {
        size_t length = strlen(tokens->items[i]);
        for (uint8_t *at = text; (at = memmem(at, (size_t)(end - at), tokens->items[i], length));
             at += length)
            memset(at, '*', length);
    }
}

/* A message quotes an excerpt, which may end in the middle of a token. */
static void hide_tokens_in_message(const struct names *tokens, char *message)
{
    hide_tokens(tokens, message, strlen(message));
    for (char *cut = message; (cut = strstr(cut, "...")); cut++) {
        for (size_t i = 0; i < tokens->count; i++) {
            size_t length = MIN(strlen(tokens->items[i]), (size_t)(cut - message));
            while (length > 0 && memcmp(cut - length, tokens->items[i], length) != 0)
                length--;
            memset(cut - length, '*', length);
        }
    }
}

static bool keep_line_without_tokens(struct batch_writer *writer, const struct remark *rejection,
                                     struct slice raw)
{
    const struct names *tokens = &writer->stream->access.tokens;
    if (tokens->count == 0 || raw.size == 0)
        return keep_line(writer, rejection, raw);
    if (!reservation_take(writer->request->reservation, raw.size))
        return false;
    uint8_t *copy = alloc_bytes(raw.size);
    slice_put(copy, raw);
    hide_tokens(tokens, copy, raw.size);
    bool is_kept = keep_line(writer, rejection, slice_of(copy, raw.size));
    free(copy);
    reservation_give(writer->request->reservation, raw.size);
    return is_kept;
}

/* Describes the current event. */
static void fill_remark(const struct batch_writer *writer, struct remark *remark,
                        const char *reason, struct slice field, const char *message)
{
    remark->index =
        batch_counts_acknowledged(&writer->batch->counts) + writer->batch->counts.rejected;
    remark->reason = reason;
    remark->line = writer->line;
    copy_text(remark->field, sizeof remark->field, field);
    copy_text(remark->message, sizeof remark->message, slice_of_text(message));
    hide_tokens(&writer->stream->access.tokens, remark->field, strlen(remark->field));
    hide_tokens_in_message(&writer->stream->access.tokens, remark->message);
}

/* Warns of the event that is accepted next. */
static void warn(struct batch_writer *writer, enum warning_reason reason, struct slice field,
                 const char *message)
{
    struct batch *batch = writer->batch;
    if (batch->counts.warned < BATCH_REMARKS_MAX)
        fill_remark(writer, &batch->warnings[batch->counts.warned], warning_reason_name(reason),
                    field, message);
    batch->counts.warned++;
    batch->counts.warned_by[reason]++;
}

static void warn_of_value(struct batch_writer *writer, const struct value_warning *warning)
{
    char message[sizeof writer->batch->warnings->message] = "";
    if (writer->batch->counts.warned < BATCH_REMARKS_MAX)
        snprintf(message, sizeof message, "\"%s\" %s", warning->value.text, warning->advice);
    warn(writer, warning->reason, slice_of_text(warning->field), message);
}

bool batch_writer_accept(struct batch_writer *writer, const struct checked_event *checked)
{
    struct batch *batch = writer->batch;
    const struct event *event = &checked->event;
    if ((batch->entry.size == 0 && !begin_entry(writer)) || !add_event(writer, event))
        return false;
    if (event_rules_is_stepless(checked) && writer->stream->stepless == STEPLESS_WARN)
        warn(writer, WARNING_STEPLESS, checked->unknown->first, EVENT_RULES_STEPLESS_MESSAGE);
    else if (checked->warning.advice)
        warn_of_value(writer, &checked->warning);
    batch->counts.accepted++;
    batch->counts.steps += checked_event_steps(checked);
    batch->counts.stepless += event->step_count == 0 && event->samples.size == 0;
    batch->counts.unknown_fields += checked->unknown->count;
    for (size_t i = 0; checked->has_defaulted && i < writer->stream->step_count; i++)
        writer->defaulted[i] += checked->defaulted[i];
    return true;
}

/* Its placeholder only holds its position. It is not that of a rejected event, which a retry may
 * fill: the sender is told that this one is accepted. */
bool batch_writer_skip(struct batch_writer *writer)
{
    writer->batch->counts.skipped++;
    return !has_origin(writer->request) ||
           ((writer->batch->entry.size > 0 || begin_entry(writer)) &&
            add_event(writer, &(struct event){.elsewhere_count = 1}));
}

bool batch_writer_reject(struct batch_writer *writer, const struct refusal *refusal,
                         struct slice raw)
{
    if (refusal->is_out_of_memory)
        return false;
    struct batch *batch = writer->batch;
    struct remark unlisted;
    struct remark *rejection = batch->counts.rejected < BATCH_REMARKS_MAX
                                   ? &batch->rejections[batch->counts.rejected]
                                   : &unlisted;
    fill_remark(writer, rejection, reject_reason_name(refusal->reason), refusal->field,
                refusal->error.message);
    if (rejection == &unlisted && batch->counts.rejected < writer->request->rejections_max &&
        !budget_buffer_add(writer->request->reservation, &batch->more_rejections,
                           slice_of(rejection, sizeof *rejection),
                           BATCH_REJECTIONS_MAX * sizeof *rejection))
        return false;
    batch->counts.rejected++;
    batch->counts.rejected_by[refusal->reason]++;
    writer->keeps_lines = writer->keeps_lines && keep_line_without_tokens(writer, rejection, raw);
    batch->counts.rejected_unkept += !writer->keeps_lines;
    return batch->entry.size == 0 || add_placeholders(writer, 1);
}

void batch_writer_end(struct batch_writer *writer, struct scratch *scratch,
                      enum decode_status status)
{
    struct reservation *reservation = writer->request->reservation;
    scratch_end(scratch, reservation);
    /* If decoding got by without some memory that was refused, the request does fit. */
    if (status != DECODE_NO_MEMORY)
        reservation->never_fits = false;
    /* Placeholders alone are not worth storing. */
    if (writer->batch->counts.accepted == 0)
        writer->batch->entry.size = 0;
    if (status == DECODE_DONE)
        return;
    budget_buffer_free(reservation, &writer->batch->entry);
    budget_buffer_free(reservation, &writer->batch->rejected_lines);
    budget_buffer_free(reservation, &writer->batch->more_rejections);
    batch_writer_begin(writer, writer->request, writer->batch);
}
