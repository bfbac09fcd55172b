#include "ingest/batch_writer.h"

#include "ingest/event_id.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/room.h"
#include "util/text.h"

#define LINES_BEYOND_BODY MIB
/* More than a line's names, punctuation, time and reason take. */
#define LINE_FRAME_BYTES 160

void tally_init(struct tally *tally, const struct stream *stream)
{
    *tally = (struct tally){
        .stream = stream,
        .defaulted = alloc_zeroed(stream->step_count, sizeof *tally->defaulted),
    };
}

void tally_release(struct tally *tally)
{
    free(tally->defaulted);
}

void tally_begin(struct tally *tally, const struct decode_request *request, struct batch *batch)
{
    tally->request = request;
    tally->batch = batch;
    tally->keeps_lines = true;
    memset(tally->defaulted, 0, tally->stream->step_count * sizeof *tally->defaulted);
    memset(batch, 0, offsetof(struct batch, rejections));
    batch->defaulted = tally->defaulted;
}

static inline bool add_event(struct tally *tally, const struct event *event)
{
    if (!room_in_batch(&tally->batch->entry, event_size_bound(event), tally->request->claim))
        return false;
    entry_add_event(&tally->batch->entry, event);
    return true;
}

/* The retry of a request or a Batch is matched by position, so rejected events keep theirs. */
static bool keep_places(struct tally *tally, size_t count)
{
    bool has_origin = tally->request->idempotency_key.data || tally->request->producer.id;
    for (size_t i = 0; has_origin && i < count; i++)
        if (!add_event(tally, &(struct event){.is_rejected = true}))
            return false;
    return true;
}

static bool begin_entry(struct tally *tally)
{
    const struct decode_request *request = tally->request;
    size_t size = 2 + 3 * VARINT_MAX + strlen(tally->stream->name) + sizeof(struct id);
    if (!room_in_batch(&tally->batch->entry, size, request->claim))
        return false;
    bool has_id = request->idempotency_key.data != NULL;
    struct id id = has_id ? identity_of_request(request) : (struct id){0};
    entry_begin_batch(&tally->batch->entry, tally->stream,
                      has_id ? (struct origin){&id, 0} : request->producer);
    return keep_places(tally, tally->batch->rejected);
}

bool tally_accept(struct tally *tally, const struct event *event, const uint64_t *defaulted,
                  const struct unknown_fields *unknown)
{
    struct batch *batch = tally->batch;
    if ((batch->accepted == 0 && !begin_entry(tally)) || !add_event(tally, event))
        return false;
    if (unknown_is_stepless(unknown, event) && tally->stream->stepless == STEPLESS_WARN)
        tally_warn(tally, WARNING_STEPLESS, unknown->first, UNKNOWN_STEPLESS_MESSAGE);
    batch->accepted++;
    batch->steps += event->step_count;
    batch->stepless += event->step_count == 0 && event->samples.size == 0;
    batch->unknown_fields += unknown->count;
    for (size_t i = 0; defaulted && i < tally->stream->step_count; i++)
        tally->defaulted[i] += defaulted[i];
    return true;
}

/* Copies whole characters, as many as fit, as a C string. */
static void copy_text(char *to, size_t room, struct slice text)
{
    size_t size = LESSER(text.size, room - 1);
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

static bool keep_line(struct tally *tally, const struct remark *rejection, struct slice raw)
{
    const struct decode_request *request = tally->request;
    struct buffer *lines = &tally->batch->rejected_lines;
    if (!request->keeps_rejected && lines->size + raw.size > request->body.size + LINES_BEYOND_BODY)
        return false;
    struct slice field = slice_of_text(rejection->field);
    struct slice message = slice_of_text(rejection->message);
    bool is_utf8 = text_is_utf8(raw);
    size_t size = LINE_FRAME_BYTES + json_size_bound(field, false) +
                  json_size_bound(message, false) + json_size_bound(raw, is_utf8) +
                  (is_utf8 ? 0 : (raw.size + 2) / 3 * 4);
    /* The extra is for buffer_format(), with which text_add_json() asks for more than it uses. */
    if (!room_in_batch(lines, size + 64, request->claim))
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
        text_add_base64(lines, raw);
        buffer_add_byte(lines, '"');
    }
    buffer_add_text(lines, "}\n");
    return true;
}

/* Some trackers repeat their token in the body, from where it must reach no file, log or reply. */
static void hide_tokens(const struct texts *tokens, void *text, size_t size)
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
static void hide_tokens_in_message(const struct texts *tokens, char *message)
{
    hide_tokens(tokens, message, strlen(message));
    for (char *cut = message; (cut = strstr(cut, "...")); cut++) {
        for (size_t i = 0; i < tokens->count; i++) {
            size_t length = LESSER(strlen(tokens->items[i]), (size_t)(cut - message));
            while (length > 0 && memcmp(cut - length, tokens->items[i], length) != 0)
                length--;
            memset(cut - length, '*', length);
        }
    }
}

static bool keep_line_without_tokens(struct tally *tally, const struct remark *rejection,
                                     struct slice raw)
{
    const struct texts *tokens = &tally->stream->access.tokens;
    if (tokens->count == 0 || raw.size == 0)
        return keep_line(tally, rejection, raw);
    if (!claim_take(tally->request->claim, raw.size))
        return false;
    uint8_t *copy = alloc_bytes(raw.size);
    slice_put(copy, raw);
    hide_tokens(tokens, copy, raw.size);
    bool is_kept = keep_line(tally, rejection, slice_of(copy, raw.size));
    free(copy);
    claim_give(tally->request->claim, raw.size);
    return is_kept;
}

/* Describes the current event. */
static void fill_remark(const struct tally *tally, struct remark *remark, const char *reason,
                        struct slice field, const char *message)
{
    remark->index = tally->batch->accepted + tally->batch->rejected;
    remark->reason = reason;
    remark->line = tally->line;
    copy_text(remark->field, sizeof remark->field, field);
    copy_text(remark->message, sizeof remark->message, slice_of_text(message));
    hide_tokens(&tally->stream->access.tokens, remark->field, strlen(remark->field));
    hide_tokens_in_message(&tally->stream->access.tokens, remark->message);
}

void tally_warn(struct tally *tally, enum warning_reason reason, struct slice field,
                const char *message)
{
    struct batch *batch = tally->batch;
    if (batch->warned < BATCH_REMARKS_MAX)
        fill_remark(tally, &batch->warnings[batch->warned], warning_reason_name(reason), field,
                    message);
    batch->warned++;
    batch->warned_by[reason]++;
}

bool tally_reject(struct tally *tally, const struct refusal *refusal, struct slice raw)
{
    struct batch *batch = tally->batch;
    struct remark unlisted;
    struct remark *rejection =
        batch->rejected < BATCH_REMARKS_MAX ? &batch->rejections[batch->rejected] : &unlisted;
    fill_remark(tally, rejection, reject_reason_name(refusal->reason), refusal->field,
                refusal->error.message);
    batch->rejected++;
    batch->rejected_by[refusal->reason]++;
    tally->keeps_lines = tally->keeps_lines && keep_line_without_tokens(tally, rejection, raw);
    batch->rejected_unkept += !tally->keeps_lines;
    return batch->accepted == 0 || keep_places(tally, 1);
}

void tally_discard(struct tally *tally)
{
    room_release_batch(&tally->batch->entry, tally->request->claim);
    room_release_batch(&tally->batch->rejected_lines, tally->request->claim);
    tally_begin(tally, tally->request, tally->batch);
}
