/* A body is split into events, and each is read in two passes. The first (codec/json) notes where
 * the wanted fields are. The second (row_builder.h), which knows nothing of JSON, encodes them in
 * the schema's order. */
#include "ingest/decode.h"

#include <inttypes.h>

#include "codec/json/envelope.h"
#include "codec/json/split.h"
#include "ingest/decode_csv.h"
#include "util/alloc.h"

/* The memory of a decoder's tables: a fixed part, and parts for each feature and each field. */
#define BASE_BYTES (4 * KIB)
#define FEATURE_BYTES 192
#define FIELD_BYTES 288

static struct value *new_values(const struct fields *fields)
{
    return alloc_zeroed(fields->count, sizeof(struct value));
}

struct decoder *decoder_new(const struct stream *stream, struct scratch *scratch)
{
    struct decoder *decoder = alloc_zeroed(1, sizeof *decoder);
    struct fields *fields = &decoder->fields;
    decoder->stream = stream;
    decoder->scratch = scratch;
    decoder->builder = row_builder_new(stream, fields, scratch);
    decoder->steps_at = fields_add(fields, stream->steps_at, FIELD_FOR_EVENT);
    decoder->end = fields_add(fields, END_RULES_FIELD, FIELD_FOR_EVENT);
    fields_seal(fields);
    decoder->values = new_values(fields);
    json_reader_init(&decoder->reader, fields, scratch, &decoder->refusal);
    decoder->steps = (struct json_steps){
        .name = stream->steps_at,
        .reader = &decoder->reader,
        .builder = decoder->builder,
        .step = new_values(fields),
        .columns = new_values(fields),
        .skipped_count = stream->skip.count > 0 ? &decoder->skipped_steps : NULL,
    };
    decoder->sent.json.index = &decoder->reader.index.text;
    batch_writer_init(&decoder->writer, stream);
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    batch_writer_release(&decoder->writer);
    free(decoder->steps.step);
    free(decoder->steps.columns);
    free(decoder->values);
    row_builder_free(decoder->builder);
    fields_release(&decoder->fields);
    free(decoder);
}

static size_t features_memory_bytes(const struct feature *features, size_t count)
{
    size_t bytes = count * FEATURE_BYTES;
    for (const struct feature *feature = features; feature < features + count; feature++) {
        for (size_t i = 0; i < feature->from_count; i++) {
            const char *from = feature->from[i];
            bytes += fields_count_for(from) * (FIELD_BYTES + strlen(from));
            bytes += strpbrk(from, ".[") ? sizeof(struct named_path) : 0;
        }
    }
    return bytes;
}

size_t decoder_memory_bytes(const struct stream *stream)
{
    return BASE_BYTES + features_memory_bytes(&stream->key, 1) +
           features_memory_bytes(stream->context, stream->context_count) +
           features_memory_bytes(stream->steps, stream->step_count);
}

/* NULL if it is refused. */
static const struct checked_event *build_event(struct decoder *decoder)
{
    const struct value *steps = source_read(decoder->steps_at, decoder->values);
    bool is_built = value_is_given(steps)
                        ? row_builder_take_head(decoder->builder, decoder->values) &&
                              json_steps_add(&decoder->steps, steps)
                        : row_builder_take_event(decoder->builder, decoder->values);
    const struct checked_event *event =
        row_builder_finish(decoder->builder, is_built, &decoder->reader.unknown);
    return batch_writer_admit(&decoder->writer, event, &decoder->refusal);
}

/* Lines are counted only up to an event that may be rejected or warned of, and only in a file. */
static void count_lines(struct decoder *decoder, struct slice raw)
{
    for (; decoder->writer.line > 0 && decoder->counted < raw.data; decoder->counted++)
        decoder->writer.line += *decoder->counted == '\n';
}

/* An event that is skipped or rejected. */
static struct sent_event describe(struct decoder *decoder, bool is_open, struct slice raw)
{
    return (struct sent_event){
        .bytes = raw,
        .key = row_builder_find_key(decoder->builder, is_open ? decoder->values : NULL),
        .json.index = is_open ? &decoder->reader.index.text : NULL,
    };
}

static bool reject(struct decoder *decoder, bool is_open, struct slice raw, bool is_cut)
{
    struct sent_event sent = describe(decoder, is_open, raw);
    sent.json.is_cut = is_cut;
    return batch_writer_reject(&decoder->writer, &decoder->refusal, &sent);
}

static bool skip(struct decoder *decoder, struct slice raw)
{
    if (decoder->writer.has_lines)
        decoder->sent = describe(decoder, true, raw);
    return batch_writer_skip(&decoder->writer, &decoder->sent);
}

static inline bool accept_or_reject(struct decoder *decoder, bool is_open, struct slice raw)
{
    const struct checked_event *event = is_open ? build_event(decoder) : NULL;
    if (!event || event_rules_is_stepless(event) || event->warning.advice)
        count_lines(decoder, raw);
    decoder->sent.bytes = raw;
    return event ? batch_writer_accept(&decoder->writer, event, &decoder->sent)
                 : reject(decoder, is_open, raw, false);
}

static bool skip_accept_or_reject(struct decoder *decoder, struct slice raw)
{
    const struct value *steps = source_read(decoder->steps_at, decoder->values);
    if (row_builder_skips(decoder->builder, decoder->values) ||
        (value_is_given(steps) && json_steps_are_skipped(&decoder->steps, steps)))
        return skip(decoder, raw);
    struct batch_counts *counts = &decoder->writer.batch->counts;
    size_t accepted_before = counts->accepted;
    decoder->skipped_steps = 0;
    bool is_entered = accept_or_reject(decoder, true, raw);
    counts->skipped_steps += counts->accepted > accepted_before ? decoder->skipped_steps : 0;
    return is_entered;
}

static bool reject_for_log(struct decoder *decoder, struct slice raw)
{
    refuse(&decoder->refusal, REJECT_SYNTAX, NULL,
           "the message's events are larger than Kafka takes in one message: send fewer at a "
           "time, or raise the topic's max.message.bytes");
    return reject(decoder, true, raw, false);
}

/* Enters an event in the batch, after an attempt to open it. Fails only for lack of memory. */
static bool enter_event(struct decoder *decoder, bool is_open, struct slice raw)
{
    if (is_open && decoder->writer.request->exceeds_log)
        return reject_for_log(decoder, raw);
    return decoder->steps.skipped_count && is_open ? skip_accept_or_reject(decoder, raw)
                                                   : accept_or_reject(decoder, is_open, raw);
}

static enum decode_status read_events(struct decoder *decoder, const struct decode_request *request,
                                      struct slice text, struct error *error)
{
    struct splitter splitter;
    split_begin(&splitter, text);
    if (slice_contains(request->body, text.data))
        splitter.start = request->body.data; /* messages count bytes from there */
    struct piece piece;
    enum split_status status;
    while ((status = split_next(&splitter, &piece, error)) == SPLIT_PIECE) {
        bool is_open = json_reader_open_event(&decoder->reader, piece.text, request->reservation,
                                              decoder->values);
        if (!is_open && piece.is_guess)
            split_take_back(&splitter, &piece);
        else if (!enter_event(decoder, is_open, piece.text))
            return DECODE_NO_MEMORY;
    }
    return status == SPLIT_END ? DECODE_DONE : DECODE_UNREADABLE;
}

static enum decode_status read_one(struct decoder *decoder, const struct decode_request *request,
                                   struct slice text)
{
    bool is_open =
        json_reader_open_event(&decoder->reader, text, request->reservation, decoder->values);
    return enter_event(decoder, is_open, text) ? DECODE_DONE : DECODE_NO_MEMORY;
}

static bool reject_too_long(struct decoder *decoder, struct slice text, const char *noun)
{
    refuse(&decoder->refusal, REJECT_SYNTAX, NULL,
           "the %s is too long for limits.body or limits.memory", noun);
    return reject(decoder, false, slice_of(text.data, MIN(text.size, SENT_START_BYTES)),
                  text.size > SENT_START_BYTES || decoder->writer.request->is_too_large);
}

static bool enter_line(struct decoder *decoder, const struct decode_request *request,
                       struct slice line)
{
    if (line.size > request->line_max_bytes)
        return reject_too_long(decoder, line, "line");
    struct slice text = split_trim(line);
    return text.size == 0 || read_one(decoder, request, text) == DECODE_DONE;
}

static enum decode_status read_lines(struct decoder *decoder, const struct decode_request *request)
{
    const uint8_t *end = request->body.data + request->body.size;
    for (const uint8_t *at = request->body.data; at < end;) {
        const uint8_t *newline = memchr(at, '\n', (size_t)(end - at));
        if (!enter_line(decoder, request, slice_between(at, newline ? newline : end)))
            return DECODE_NO_MEMORY;
        at = newline ? newline + 1 : end;
    }
    return DECODE_DONE;
}

/* The body is one event, whatever it holds. On the close route it may be empty. */
static enum decode_status read_whole(struct decoder *decoder, const struct decode_request *request)
{
    static const char no_context[2 + BUFFER_PADDING] = "{}";
    struct slice text = split_trim(request->body);
    return read_one(decoder, request, text.size > 0 ? text : slice_of_text(no_context));
}

static enum decode_status read_envelope(struct decoder *decoder,
                                        const struct decode_request *request, struct error *error)
{
    struct budget_arena arena = {.reservation = request->reservation};
    struct slice events;
    enum envelope_status opened =
        envelope_open(request->body, request->events_at, &arena, &events, error);
    enum decode_status status = opened == ENVELOPE_REFUSED ? DECODE_UNREADABLE : DECODE_NO_MEMORY;
    if (opened == ENVELOPE_OPEN)
        status = events.data[0] == '[' ? read_events(decoder, request, events, error)
                                       : read_one(decoder, request, events);
    budget_arena_clear(&arena);
    return status;
}

static enum decode_status read_body(struct decoder *decoder, const struct decode_request *request,
                                    struct error *error)
{
    if (!row_builder_begin(decoder->builder, request, &decoder->reader.lists, &decoder->refusal)) {
        error_set(error, "the session key in the URL: %s", decoder->refusal.error.message);
        return DECODE_UNREADABLE;
    }
    if (request->is_too_large)
        return reject_too_long(decoder, request->body, "message") ? DECODE_DONE : DECODE_NO_MEMORY;
    if (request->line_max_bytes > 0)
        return read_lines(decoder, request);
    if (request->closes || request->is_one_event)
        return read_whole(decoder, request);
    return request->events_at ? read_envelope(decoder, request, error)
                              : read_events(decoder, request, request->body, error);
}

/* Whether a body that was read line by line has turned out to be empty, or of another format. Each
 * line of that would otherwise count as an event. */
static bool is_not_json(struct slice body, const struct batch_counts *counts, struct error *error)
{
    if (batch_counts_acknowledged(counts) > 0)
        return false;
    if (split_trim(body).size == 0)
        error_set(error, "expected JSON, but the message is empty");
    else if (counts->rejected > 1 && counts->rejected == counts->rejected_by[REJECT_SYNTAX] &&
             !split_looks_like_json(body))
        error_set(error, "expected JSON, but the message has another format");
    else
        return false;
    return true;
}

/* If the body was unreadable, empties the batch, and enters the body as one rejected event. */
static enum decode_status reject_if_unreadable(struct decoder *decoder, enum decode_status status,
                                               struct error *error)
{
    struct batch_writer *writer = &decoder->writer;
    struct slice body = writer->request->body;
    if (status == DECODE_NO_MEMORY ||
        (status == DECODE_DONE && !is_not_json(body, &writer->batch->counts, error)))
        return status;
    batch_writer_end(writer, decoder->scratch, DECODE_UNREADABLE);
    refuse(&decoder->refusal, REJECT_SYNTAX, NULL, "%s", error->message);
    return reject(decoder, false, body, false) ? DECODE_DONE : DECODE_NO_MEMORY;
}

enum decode_status decode_json(struct decoder *decoder, const struct decode_request *request,
                               struct batch *batch, struct error *error)
{
    batch_writer_begin(&decoder->writer, request, batch);
    /* The copies make the entry larger than the body, and this saves moving it as it grows. */
    if (decoder->writer.archives && !request->is_too_large)
        batch_writer_expect(&decoder->writer, request->body.size * 3 / 2);
    decoder->counted = request->body.data;
    enum decode_status status = read_body(decoder, request, error);
    if (request->rejects_unreadable && !request->is_too_large)
        status = reject_if_unreadable(decoder, status, error);
    json_index_end(&decoder->reader.index, request->reservation);
    batch_writer_end(&decoder->writer, decoder->scratch, status);
    if (status == DECODE_NO_MEMORY)
        error_set(error, "the events need more memory than `limits.memory` leaves");
    return status;
}

enum decode_status decode_csv(struct decoder *decoder, const struct decode_request *request,
                              struct batch *batch, struct error *error)
{
    struct csv_reader *reader = csv_reader_new(decoder->stream, decoder->scratch);
    enum decode_status status = csv_read(reader, request, true, batch, error);
    if (csv_reader_line(reader) > 0)
        error_prefix(error, "line %" PRIu64, csv_reader_line(reader));
    /* The counts have to outlast the reader. */
    batch->defaulted = memcpy(decoder->writer.defaulted, batch->defaulted,
                              decoder->stream->step_count * sizeof *batch->defaulted);
    csv_reader_free(reader);
    return status;
}
