#include "ingest/batch_writer.h"

#include <inttypes.h>
#include <stdio.h>

#include "ingest/hidden_tokens.h"
#include "util/alloc.h"
#include "util/budget_buffer.h"
#include "util/text.h"

#define LINES_BEYOND_BODY MIB
/* Up to this size, memory for the entry may be reserved ahead. For a larger body, a guess that is
 * too high could take memory that the decoding then lacks. */
#define PRESIZED_BODY_MAX MIB
/* More than the names, punctuation, reason and line number of a rejection take, with the extra that
 * buffer_format() asks for. */
#define REJECTION_FRAME_BYTES 192

void batch_writer_init(struct batch_writer *writer, const struct stream *stream)
{
    *writer = (struct batch_writer){
        .stream = stream,
        .members.stream = stream,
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
    writer->archives = writer->stream->archive && !request->replayed;
    writer->has_lines = writer->archives || request->replayed;
    writer->has_id = false;
    writer->members.request = request;
    writer->line = request->first_line;
    memset(writer->defaulted, 0, writer->stream->step_count * sizeof *writer->defaulted);
    memset(batch, 0, offsetof(struct batch, rejections));
    batch->defaulted = writer->defaulted;
}

void batch_writer_expect(struct batch_writer *writer, size_t entry_bytes)
{
    struct reservation *reservation = writer->request->reservation;
    if (writer->request->body.size <= PRESIZED_BODY_MAX)
        budget_buffer_make_room(reservation, &writer->batch->entry, entry_bytes);
    reservation->never_fits = false;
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

/* The events of a retried request or Batch are matched with the first attempt's by position, and
 * the archive's lines have theirs. So a rejected event leaves a placeholder in the entry. */
static bool add_placeholders(struct batch_writer *writer, size_t count)
{
    const struct event placeholder = {.is_rejected = true,
                                      .has_rate = writer->request->rate_limit != NULL};
    for (size_t i = 0; (writer->archives || has_origin(writer->request)) && i < count; i++)
        if (!add_event(writer, &placeholder))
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

static struct origin origin_of(struct batch_writer *writer)
{
    if (!writer->request->idempotency_key.data)
        return writer->request->producer;
    if (!writer->has_id)
        writer->id = request_id(writer->request);
    writer->has_id = true;
    return (struct origin){&writer->id, 0};
}

static bool begin_entry(struct batch_writer *writer, const struct sent_event *sent)
{
    const struct decode_request *request = writer->request;
    struct buffer *entry = &writer->batch->entry;
    size_t size = 2 + 3 * VARINT_MAX + strlen(writer->stream->name) + sizeof(struct id);
    if (writer->archives) {
        if (!line_members_share(&writer->members, sent))
            return false;
        size += 3 * VARINT_MAX + writer->members.shared.size;
    }
    if (!budget_buffer_make_room(request->reservation, entry, size))
        return false;
    if (writer->archives)
        entry_begin_archived_batch(entry, writer->stream, origin_of(writer), request->received_us,
                                   buffer_slice(&writer->members.shared));
    else
        entry_begin_batch(entry, writer->stream, origin_of(writer));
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

static void add_member(struct buffer *line, const char *opening, struct slice text)
{
    buffer_add_text(line, opening);
    text_add_json(line, text);
}

/* All of a rejected event but `own`. The commit queue may yet raise its order. */
static struct raw_event place_rejected(struct batch_writer *writer, size_t index, struct slice key)
{
    const struct line_head *first = writer->request->replayed;
    struct origin origin = origin_of(writer);
    if (key.size == 0 && first)
        key = first->key;
    return (struct raw_event){
        .received_us = writer->request->received_us,
        .order = first ? first->order : writer->request->received_us,
        .index = first ? first->index : writer->request->first_index + index,
        .request_id = slice_of(origin.id, origin.id ? sizeof *origin.id : 0),
        .serial = origin.serial,
        .id = first ? first->id : slice_of(NULL, 0),
        .key = tokens_are_in_key(writer->stream, key) ? slice_of(NULL, 0) : key,
        .shared = buffer_slice(&writer->members.shared),
    };
}

static bool keep_line(struct batch_writer *writer, const struct remark *rejection,
                      const struct sent_event *sent)
{
    const struct decode_request *request = writer->request;
    struct buffer *lines = &writer->batch->rejected_lines;
    if (!line_members_share(&writer->members, sent))
        return false;
    /* The first line is always within the bound, however much its CSV header has grown in JSON. */
    size_t least =
        writer->members.shared.size + (sent->format == SENT_AUDIO ? 0 : sent->bytes.size);
    if (!request->keeps_rejected && lines->size > 0 &&
        lines->size + least > request->body.size + LINES_BEYOND_BODY)
        return false;
    struct raw_event event = place_rejected(writer, rejection->index, sent->key);
    struct slice raw;
    if (!line_members_for_rejection(&writer->members, sent, rejection->field, &event.own, &raw))
        return false;
    struct slice field = slice_of_text(rejection->field);
    struct slice message = slice_of_text(rejection->message);
    size_t size = line_size_bound(&event) + REJECTION_FRAME_BYTES +
                  text_json_size_bound(field, false) + text_json_size_bound(message, false) +
                  line_raw_size_bound(raw);
    if (!budget_buffer_make_room(request->reservation, lines, size))
        return false;
    line_begin(&writer->line_writer, lines, &event);
    add_member(lines, ",\"reason\":", slice_of_text(rejection->reason));
    if (rejection->line > 0)
        buffer_format(lines, ",\"line\":%llu", (unsigned long long)rejection->line);
    add_member(lines, ",\"field\":", field);
    add_member(lines, ",\"message\":", message);
    line_add_raw(lines, raw);
    line_end(lines);
    return true;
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
    tokens_hide_in_name(writer->stream, remark->field);
    tokens_hide_in_message(writer->stream, remark->message);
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

static bool add_archived(struct batch_writer *writer, struct event event,
                         const struct sent_event *sent)
{
    return (writer->batch->entry.size > 0 || begin_entry(writer, sent)) &&
           (sent->is_part || line_members_for_archive(&writer->members, sent, &event.raw)) &&
           add_event(writer, &event);
}

static inline bool add_plain(struct batch_writer *writer, const struct event *event,
                             const struct sent_event *sent)
{
    return (writer->batch->entry.size > 0 || begin_entry(writer, sent)) && add_event(writer, event);
}

/* Kept out of batch_writer_accept(), which most streams pass without it. */
NEVER_INLINE bool add_for_line(struct batch_writer *writer, const struct event *event,
                               const struct sent_event *sent)
{
    if (writer->archives)
        return add_archived(writer, *event, sent);
    buffer_add_slice(writer->request->key_found, event->key);
    return add_plain(writer, event, sent);
}

bool batch_writer_charge(struct batch_writer *writer, const struct event *event,
                         struct refusal *refusal)
{
    const struct decode_request *request = writer->request;
    uint64_t wait_s = rate_limit_charge(request->rate_limit, event, request->steady_us);
    if (wait_s == 0)
        return true;
    struct batch_counts *counts = &writer->batch->counts;
    counts->retry_after_s = MAX(counts->retry_after_s, wait_s);
    return refuse(refusal, REJECT_RATE, NULL,
                  "the session key is over the stream's rate of %" PRIu64
                  " steps a second, in bursts of %" PRIu64 "; wait %" PRIu64 "s",
                  writer->stream->rate.per_second, writer->stream->rate.burst, wait_s);
}

bool batch_writer_accept(struct batch_writer *writer, const struct checked_event *checked,
                         const struct sent_event *sent)
{
    struct batch *batch = writer->batch;
    const struct event *event = &checked->event;
    if (!(writer->has_lines ? add_for_line(writer, event, sent) : add_plain(writer, event, sent))) {
        if (writer->request->rate_limit)
            rate_limit_refund(writer->request->rate_limit, event);
        return false;
    }
    if (event_rules_is_stepless(checked) && writer->stream->stepless == STEPLESS_WARN)
        warn(writer, WARNING_STEPLESS, checked->unknown->first, EVENT_RULES_STEPLESS_MESSAGE);
    else if (checked->warning.advice)
        warn_of_value(writer, &checked->warning);
    batch->counts.accepted++;
    batch->counts.steps += checked_event_steps(checked);
    batch->counts.stepless += event->step_count == 0 && event->samples.size == 0;
    batch->counts.largest_context_bytes =
        MAX(batch->counts.largest_context_bytes, event->context.size);
    batch->counts.unknown_fields += checked->unknown->count;
    for (size_t i = 0; checked->has_defaulted && i < writer->stream->step_count; i++)
        writer->defaulted[i] += checked->defaulted[i];
    return true;
}

/* Without `archive`, its placeholder only holds its position. It is not that of a rejected event,
 * which a retry may fill: the sender is told that this one is accepted. */
bool batch_writer_skip(struct batch_writer *writer, const struct sent_event *sent)
{
    writer->batch->counts.skipped++;
    if (writer->request->replayed)
        buffer_add_slice(writer->request->key_found, sent->key);
    if (writer->archives)
        return add_archived(writer, (struct event){.key = sent->key, .is_skipped = true}, sent);
    return !has_origin(writer->request) ||
           add_plain(writer, &(struct event){.elsewhere_count = 1}, sent);
}

bool batch_writer_reject(struct batch_writer *writer, const struct refusal *refusal,
                         const struct sent_event *sent)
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
    if (refusal->reason != REJECT_RATE) {
        writer->keeps_lines = writer->keeps_lines && keep_line(writer, rejection, sent);
        batch->counts.rejected_unkept += !writer->keeps_lines;
    }
    return batch->entry.size == 0 || add_placeholders(writer, 1);
}

void batch_writer_end(struct batch_writer *writer, struct scratch *scratch,
                      enum decode_status status)
{
    struct reservation *reservation = writer->request->reservation;
    struct batch_counts *counts = &writer->batch->counts;
    scratch_end(scratch, reservation);
    line_members_release(&writer->members);
    /* If decoding got by without some memory that was refused, the request does fit. */
    if (status != DECODE_NO_MEMORY)
        reservation->never_fits = false;
    /* Placeholders alone are not worth storing. */
    counts->logged = counts->accepted + (writer->archives ? counts->skipped : 0);
    if (counts->logged == 0)
        writer->batch->entry.size = 0;
    if (status == DECODE_DONE)
        return;
    rate_limit_refund_all(writer->request->rate_limit, buffer_slice(&writer->batch->entry));
    budget_buffer_free(reservation, &writer->batch->entry);
    budget_buffer_free(reservation, &writer->batch->rejected_lines);
    budget_buffer_free(reservation, &writer->batch->more_rejections);
    batch_writer_begin(writer, writer->request, writer->batch);
}
