/* The input is a choice of request, a content type, a field's name, its text, and a body. What is
 * accepted ends up in valid records, with each sample once, and a file's samples are finite. */
#include <isa-l/crc.h>
#include <math.h>

#include "fuzz.h"
#include "ingest/decode_audio.h"
#include "session/sessions.h"
#include "util/text.h"

#define SAMPLES_MAX 20000
#define OGG_PAGE_HEAD_BYTES 27
#define OGG_CHECKSUM_AT 22

enum request_flag {
    WITH_IDEMPOTENCY_KEY = 1,
    WITH_END = 2,
    WITH_LITTLE_MEMORY = 4,
    WITH_CONVERT = 8,
    REQUEST_CHOICES = 16,
};

/* Returns the number of samples. */
static size_t check_entry(const struct stream *stream, const struct buffer *entry)
{
    struct cursor from = entry_open_batch(buffer_slice(entry), &(struct batch_head){0});
    struct event event;
    entry_take_event(&from, &event);
    assert(!from.failed && cursor_left(&from) == 0);
    assert(event.step_count == 0 && context_is_sound(stream, event.context));
    if (!event.samples_are_floats)
        return event.samples.size / sizeof(int16_t);
    assert(event.ends && event.samples.size % (stream->audio.channels * sizeof(float)) == 0);
    for (size_t at = 0; at < event.samples.size; at += sizeof(float)) {
        float sample;
        memcpy(&sample, event.samples.data + at, sizeof sample);
        assert(isfinite(sample));
    }
    return event.samples.size / sizeof(float);
}

static void take(void *step_count, const struct sequence *sequence)
{
    struct buffer record = {0};
    encode_and_check(sequence, &record);
    buffer_free(&record);
    *(size_t *)step_count += sequence->step_count;
}

static void retire(void *context, const struct stream *stream)
{
    (void)context, (void)stream;
}

static void store(struct stream *stream, const struct buffer *entry)
{
    size_t sample_count = check_entry(stream, entry);
    size_t step_count = 0;
    struct sessions *sessions = sessions_new((struct sink){take, retire, .context = &step_count});
    struct buffer settings = {0}, flush = {0};
    entry_add_settings(&settings, &stream, 1, GIB, 1);
    entry_add_flush(&flush, true);
    struct error error;
    bool is_applied = sessions_apply(sessions, buffer_slice(&settings), &error) &&
                      sessions_apply(sessions, buffer_slice(entry), &error) &&
                      sessions_apply(sessions, buffer_slice(&flush), &error);
    size_t width = stream->audio.feature->width;
    assert(is_applied && step_count == (sample_count + width - 1) / width);
    sessions_free(sessions);
    buffer_free(&settings);
    buffer_free(&flush);
}

/* Few changes to an Ogg file would reach its decoder otherwise. */
static void mend_ogg_checksums(struct buffer *file)
{
    for (struct cursor from = cursor_of(buffer_slice(file));;) {
        uint8_t *page = file->data + (file->size - cursor_left(&from));
        if (cursor_bytes(&from, OGG_PAGE_HEAD_BYTES).size == 0 || memcmp(page, "OggS", 4) != 0)
            return;
        struct slice sizes = cursor_bytes(&from, page[OGG_PAGE_HEAD_BYTES - 1]);
        for (size_t i = 0; i < sizes.size; i++)
            cursor_bytes(&from, sizes.data[i]);
        u32_put(page + OGG_CHECKSUM_AT, 0);
        u32_put(page + OGG_CHECKSUM_AT, ~crc32_ieee(UINT32_MAX, page, (size_t)(from.at - page)));
    }
}

/* As the audio route does it, with a limit. Returns false if the file is too long. */
static bool decode_if_slow(struct slice body, const struct audio *audio,
                           struct reservation *reservation, struct audio_request *notes,
                           struct audio_samples *samples)
{
    struct error ignored;
    enum audio_kind kind = audio_kind_of(body, notes->content_type, audio, &ignored);
    if (!audio_file_is_slow(body, kind, audio))
        return true;
    audio_file_decode(&(struct audio_input){body, kind, audio, SAMPLES_MAX, reservation, NULL},
                      samples);
    assert(reservation->held == samples->floats.capacity);
    assert(samples->floats.size <= SAMPLES_MAX * sizeof(float));
    notes->decoded = samples;
    return samples->status != AUDIO_TOO_LONG;
}

static void take_request(struct stream *stream, struct decode_request *request,
                         const struct audio_request *notes)
{
    size_t held_before = request->reservation->held;
    struct scratch scratch = {0};
    struct decoder *decoder = decoder_new(stream, &scratch);
    struct batch batch;
    struct error error;
    enum decode_status status = decode_audio(decoder, request, notes, &batch, &error);
    assert(request->reservation->held ==
           held_before + batch.entry.capacity + batch.rejected_lines.capacity);
    assert(batch.counts.accepted + batch.counts.rejected == (status == DECODE_DONE));
    assert(text_is_utf8(buffer_slice(&batch.rejected_lines)));
    if (batch.counts.accepted > 0)
        store(stream, &batch.entry);

    decoder_free(decoder);
    scratch_release(&scratch);
    buffer_free(&batch.entry);
    buffer_free(&batch.rejected_lines);
}

void fuzz(struct slice input)
{
    struct stream *stream = sample_stream(SAMPLE_AUDIO);
    size_t flags = take_choice(&input, REQUEST_CHOICES);
    struct audio_request notes = {.content_type = take_part(&input), .ends = flags & WITH_END};
    struct buffer fields = {0};
    buffer_add_sized(&fields, take_part(&input));
    buffer_add_sized(&fields, take_part(&input));
    notes.fields = buffer_slice(&fields);

    stream->audio.converts = flags & WITH_CONVERT;
    struct buffer body = {0};
    buffer_add_slice(&body, input);
    mend_ogg_checksums(&body);

    struct budget budget = {.limit = flags & WITH_LITTLE_MEMORY ? 400 : 64 * MIB};
    struct reservation reservation = {.budget = &budget};
    struct decode_request request = {
        .body = buffer_slice(&body), .key = slice_of_text("k"), .reservation = &reservation};
    if (flags & WITH_IDEMPOTENCY_KEY)
        request.idempotency_key = slice_of_text("i");

    struct audio_samples samples = {0};
    if (decode_if_slow(request.body, &stream->audio, &reservation, &notes, &samples))
        take_request(stream, &request, &notes);
    buffer_free(&samples.floats);
    buffer_free(&body);
    buffer_free(&fields);
}
