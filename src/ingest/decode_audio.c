#include "ingest/decode_audio.h"

#include "util/budget_buffer.h"
#include "util/text.h"

/* The fields */

static bool take_field(struct decoder *decoder, struct slice name, struct slice text)
{
    uint32_t number = fields_find(&decoder->fields, FIELD_NONE, name);
    const struct field *field = &decoder->fields.items[number];
    if (!field_takes_text(field, text) || number == decoder->steps_at.key) {
        unknown_add(&decoder->reader.unknown, name);
        return true;
    }
    struct value *value = &decoder->values[number];
    *value = (struct value){text, VALUE_TEXT, 0};
    if (!(field->uses & FIELD_FOR_EVENT))
        return refuse(&decoder->refusal, REJECT_SHAPE, field->path,
                      "expected only context and an id beside audio, got a step field");
    return text_is_utf8(text) ||
           refuse_value(&decoder->refusal, REJECT_VALUE, field->path, "UTF-8 text", value);
}

static bool take_fields(struct decoder *decoder, struct slice fields)
{
    static const char no[sizeof "false" + BUFFER_PADDING] = "false";
    decoder->reader.unknown.count = 0;
    fields_clear_values(&decoder->fields, decoder->values);
    /* Without `_end`, the builder would make a step of defaults from an event with no fields. */
    decoder->values[decoder->end.key] = (struct value){slice_of_text(no), VALUE_BOOLEAN, 0};
    /* It goes on after a fault, since `skip` may match a later field. */
    bool is_good = true;
    for (struct cursor from = cursor_of(fields); cursor_left(&from) > 0;) {
        struct slice name = cursor_sized(&from);
        is_good &= take_field(decoder, name, cursor_sized(&from));
    }
    return is_good;
}

/* The event */

static bool build_event(struct decoder *decoder, struct slice samples, bool is_file, bool ends)
{
    if (!(samples.size > 0 ? row_builder_take_head : row_builder_take_event)(decoder->builder,
                                                                             decoder->values))
        return false;
    struct event *event = row_builder_event(decoder->builder);
    event->samples = samples;
    event->samples_are_floats = is_file;
    event->ends |= ends || is_file;
    return true;
}

static bool take_file(struct decoder *decoder, const struct audio_samples *samples)
{
    assert(samples->status != AUDIO_TOO_LONG);
    if (samples->status != AUDIO_REFUSED)
        return build_event(decoder, buffer_slice(&samples->floats), true, true);
    decoder->refusal = samples->refusal;
    return false;
}

/* The event may point into `samples`. */
static bool take_body(struct decoder *decoder, const struct decode_request *request,
                      const struct audio_request *notes, struct audio_samples *samples)
{
    if (notes->decoded)
        return take_file(decoder, notes->decoded);
    const struct audio *audio = &decoder->stream->audio;
    enum audio_kind kind =
        audio_kind_of(request->body, notes->content_type, audio, &decoder->refusal.error);
    if (kind == AUDIO_PCM)
        return build_event(decoder, request->body, false, notes->ends);
    if (kind == AUDIO_OTHER)
        return refusal_blame(&decoder->refusal, REJECT_SYNTAX, audio->feature->name);
    struct audio_input input = {request->body, kind, audio, .reservation = request->reservation};
    audio_file_decode(&input, samples);
    return take_file(decoder, samples);
}

static enum decode_status read_body(struct decoder *decoder, const struct decode_request *request,
                                    const struct audio_request *notes, struct error *error)
{
    if (!row_builder_begin(decoder->builder, request, &decoder->reader.lists, &decoder->refusal)) {
        error_set(error, "the session key in the URL: %s", decoder->refusal.error.message);
        return DECODE_UNREADABLE;
    }
    bool has_fields = take_fields(decoder, notes->fields);
    has_fields &=
        json_reader_follow_text_paths(&decoder->reader, request->reservation, decoder->values);
    struct sent_event sent = {
        .format = SENT_AUDIO,
        .bytes = request->body,
        .key = row_builder_find_key(decoder->builder, NULL),
        .audio = {notes->fields, notes->content_type, notes->ends},
    };
    if (row_builder_skips(decoder->builder, decoder->values))
        return batch_writer_skip(&decoder->writer, &sent) ? DECODE_DONE : DECODE_NO_MEMORY;
    sent.is_part = notes->decoded && notes->decoded->status == AUDIO_GOES_ON;
    struct audio_samples samples = {0};
    const struct checked_event *event = row_builder_finish(
        decoder->builder, has_fields && take_body(decoder, request, notes, &samples),
        &decoder->reader.unknown);
    bool is_entered = batch_writer_admit(&decoder->writer, event, &decoder->refusal)
                          ? batch_writer_accept(&decoder->writer, event, &sent)
                          : batch_writer_reject(&decoder->writer, &decoder->refusal, &sent);
    budget_buffer_free(request->reservation, &samples.floats);
    return is_entered ? DECODE_DONE : DECODE_NO_MEMORY;
}

/* Mixes the fields and the end flag into the Idempotency-Key, since the same key and body with
 * other fields are a new request. The result is stored, so this must never change. */
static struct id key_with_fields(struct slice idempotency_key, const struct audio_request *notes)
{
    struct id key = id_of(slice_of_text(notes->ends ? "last audio" : "audio"), idempotency_key);
    return id_of(slice_of(&key, sizeof key), notes->fields);
}

enum decode_status decode_audio(struct decoder *decoder, const struct decode_request *request,
                                const struct audio_request *notes, struct batch *batch,
                                struct error *error)
{
    assert(request->key.data && !request->closes);
    struct decode_request keyed = *request;
    struct id key;
    if (request->idempotency_key.data) {
        key = key_with_fields(request->idempotency_key, notes);
        keyed.idempotency_key = slice_of(&key, sizeof key);
    }
    batch_writer_begin(&decoder->writer, &keyed, batch);
    enum decode_status status = read_body(decoder, &keyed, notes, error);
    batch_writer_end(&decoder->writer, decoder->scratch, status);
    if (status == DECODE_NO_MEMORY)
        error_set(error, "the samples need more memory than `limits.memory` leaves");
    return status;
}
