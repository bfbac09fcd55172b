/* The input is a config. A stream that it declares can be decoded and encoded, and its source,
 * which is all that the log keeps, reads back as the same stream. */
#include <stdlib.h>

#include "config/load.h"
#include "fuzz.h"
#include "ingest/decode.h"
#include "schema/row.h"

/* Adds the record of one step, made of defaults, or of none if a feature has no default. */
static void encode_defaults(const struct stream *stream, struct buffer *to)
{
    struct buffer row = {0};
    bool has_defaults = true;
    for (size_t i = 0; i < stream->step_count; i++) {
        has_defaults &= stream->steps[i].has_default;
        buffer_add_sized(&row, buffer_slice(&stream->steps[i].default_payload));
    }
    assert(!has_defaults || steps_are_sound(stream, buffer_slice(&row), 1));
    const uint8_t *step = row.data;
    struct sequence sequence = {stream, slice_of_text("1"), slice_of_text(""), &step,
                                .step_count = has_defaults};
    encode_and_check(&sequence, to);
    buffer_free(&row);
}

static bool has_large_defaults(const struct feature *features, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (features[i].default_payload.size > 16 * KIB)
            return true;
    return false;
}

static void check_stream(const struct stream *stream)
{
    struct error error;
    struct stream *again =
        config_parse_stream(slice_of_text(stream->name), slice_of_text(stream->source), &error);
    assert(again && strcmp(again->source, stream->source) == 0);
    decoder_free(decoder_new(again, &(struct scratch){0}));

    /* They would take most of the time. */
    if (!has_large_defaults(stream->steps, stream->step_count) &&
        !has_large_defaults(stream->context, stream->context_count)) {
        struct buffer record = {0}, record_again = {0};
        encode_defaults(stream, &record);
        encode_defaults(again, &record_again);
        assert(slice_equal(buffer_slice(&record), buffer_slice(&record_again)));
        buffer_free(&record);
        buffer_free(&record_again);
    }
    stream_free(again);
}

void fuzz(struct slice input)
{
    setenv("V", "a: '${V}' #\n", 0);
    struct error error = {0};
    struct config *config = config_parse("f", input, &error);
    assert(config || error.message[0] == 'f');
    for (size_t i = 0; config && i < config->stream_count; i++)
        check_stream(config->streams[i]);
    config_free(config);
}
