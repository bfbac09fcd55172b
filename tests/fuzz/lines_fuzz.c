/* The input is a choice of stream, a choice of form, and then a line or a body. Any line is decoded
 * or refused with no memory left behind, and the lines of any body give its events again. */
#include "../unit/ingest/round_trip.h"
#include "fuzz.h"

/* Those before it are the formats of sent_event.h. */
#define FORM_LINE 4

enum request_flag {
    WITH_URL_KEY = 1,
    WITH_CLOSE = 2,
    WITH_LITTLE_MEMORY = 4,
    REQUEST_CHOICES = 8,
};

static void read_line(struct stream stream, struct slice line)
{
    static char *tokens[] = {"tok", "a/long=token+1"};
    stream.access.tokens = (struct names){.items = tokens, .count = COUNT_OF(tokens)};
    struct budget budget = {.limit = 64 * MIB};
    struct reservation reservation = {.budget = &budget};
    struct scratch scratch = {0};
    struct line_decoder *decoder = line_decoder_new(&stream, &scratch);
    struct batch batch;
    struct error error;
    if (decode_line(decoder, line, &reservation, &batch, &error) == DECODE_DONE) {
        assert(batch.counts.accepted + batch.counts.skipped + batch.counts.rejected == 1);
        struct buffer archived = {0}, text = {0};
        struct line_head head;
        if (batch.counts.rejected == 0 &&
            line_decoder_add_archived(decoder, &reservation, &archived))
            assert(line_read_head(buffer_slice(&archived), &text, &head, &error));
        assert(text_is_utf8(buffer_slice(&archived)));
        assert(text_is_utf8(buffer_slice(&batch.rejected_lines)));
        budget_buffer_free(&reservation, &archived);
        buffer_free(&text);
    }
    drop_batch(&batch, &reservation);
    line_decoder_free(decoder);
    scratch_release(&scratch);
}

static void read_body(const struct stream *stream, enum sent_format format, struct slice input)
{
    size_t flags = take_choice(&input, REQUEST_CHOICES);
    struct round_trip trip = {.stream = stream, .format = format};
    trip.memory_bytes = flags & WITH_LITTLE_MEMORY ? 2000 : 0;
    trip.request.closes = format == SENT_JSON && flags & WITH_CLOSE;
    struct buffer key = {0}, fields = {0};
    if (format == SENT_AUDIO || trip.request.closes ||
        (format != SENT_CHUNK && flags & WITH_URL_KEY)) {
        key = padded_copy(take_part(&input));
        trip.request.key = buffer_slice(&key);
    }
    for (size_t i = 0; format == SENT_AUDIO && i < 2; i++)
        buffer_add_sized(&fields, take_part(&input));
    trip.audio =
        (struct audio_request){buffer_slice(&fields), slice_of_text(""), flags & WITH_CLOSE, NULL};
    struct buffer body = padded_copy(input);
    trip.request.body = buffer_slice(&body);
    uint64_t serial;
    /* Files are for the audio fuzzer, which bounds the time that they take. */
    struct error error;
    if (format == SENT_AUDIO
            ? audio_kind_of(input, slice_of_text(""), &stream->audio, &error) == AUDIO_PCM
            : format != SENT_CHUNK || chunk_read_serial(input, &serial))
        round_trip_run(&trip);
    round_trip_release(&trip);
    buffer_free(&body);
    buffer_free(&fields);
    buffer_free(&key);
}

void fuzz(struct slice input)
{
    size_t sample = take_choice(&input, SAMPLE_COUNT);
    size_t form = take_choice(&input, FORM_LINE + 1);
    struct stream stream = *sample_stream(form == SENT_AUDIO ? SAMPLE_AUDIO : sample);
    stream.archive = true;
    if (form == FORM_LINE)
        read_line(stream, input);
    else
        read_body(&stream, (enum sent_format)form, input);
}
