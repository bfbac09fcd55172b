#include "codec/audio/wav.h"

#include <sndfile.h>

#include "codec/audio/wav_chunks.h"

#define CHANNELS_MAX 1024 /* libsndfile's limit */
#define ENCODING_PCM 1

static const struct encoding {
    const char *name;
    unsigned tag;
    int subtypes[sizeof(double) + 1]; /* libsndfile's, by a sample's bytes; 0 where we refuse it */
} encodings[] = {
    {"integer PCM",
     ENCODING_PCM,
     {0, SF_FORMAT_PCM_U8, SF_FORMAT_PCM_16, SF_FORMAT_PCM_24, SF_FORMAT_PCM_32}},
    {"float", 0x03, {[4] = SF_FORMAT_FLOAT, [8] = SF_FORMAT_DOUBLE}},
    {"A-law", 0x06, {[1] = SF_FORMAT_ALAW}},
    {"mu-law", 0x07, {[1] = SF_FORMAT_ULAW}},
    {"Microsoft ADPCM", 0x02, {0}},
    {"IMA ADPCM", 0x11, {0}},
    {"GSM 6.10", 0x31, {0}},
    {"MP3", 0x55, {0}},
};

bool wav_is_one(struct slice bytes)
{
    if (bytes.size < 12 || !slice_is(slice_of(bytes.data + 8, 4), "WAVE"))
        return false;
    struct slice mark = slice_of(bytes.data, 4);
    return slice_is(mark, "RIFF") || slice_is(mark, "RIFX") || slice_is(mark, "RF64");
}

static const struct encoding *find_encoding(const struct wav_layout *layout)
{
    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        if (encodings[i].tag == layout->encoding)
            return &encodings[i];
    return NULL;
}

static bool refuse_layout(const struct wav_layout *layout, struct error *error)
{
    const struct encoding *encoding = find_encoding(layout);
    return error_set(
        error,
        "expected a WAV file of integer PCM up to 32 bits, float, A-law or mu-law, got "
        "%u-bit %s (format 0x%04x, channels: %u, bytes in a frame: %u)",
        layout->bits, encoding ? encoding->name : "samples of an unknown kind", layout->encoding,
        layout->channels, layout->frame_bytes);
}

/* libsndfile's name for the layout's samples, or 0 if we do not take them. */
static int find_subtype(const struct wav_layout *layout)
{
    const struct encoding *encoding = find_encoding(layout);
    unsigned sample_bytes = (layout->bits + 7) / 8;
    bool is_regular = encoding && !layout->is_vendor_format && layout->channels >= 1 &&
                      layout->channels <= CHANNELS_MAX &&
                      sample_bytes < COUNT_OF(encoding->subtypes) &&
                      (layout->encoding == ENCODING_PCM || layout->bits % 8 == 0) &&
                      layout->frame_bytes == layout->channels * sample_bytes;
    return is_regular ? encoding->subtypes[sample_bytes] : 0;
}

bool wav_outline(struct slice file, struct audio_outline *outline, struct error *error)
{
    if (!wav_is_one(file))
        return error_set(error,
                         "expected a WAV file, which starts with RIFF, RIFX or RF64 and then WAVE");
    struct wav_chunks chunks;
    if (!wav_find_chunks(file, &chunks, error))
        return false;
    const struct wav_layout *layout = &chunks.layout;
    int subtype = find_subtype(layout);
    if (subtype == 0)
        return refuse_layout(layout, error);
    size_t frames = chunks.data.size / layout->frame_bytes;
    *outline = (struct audio_outline){
        .name = "WAV",
        .data = slice_of(chunks.data.data, frames * layout->frame_bytes),
        .format =
            SF_FORMAT_RAW | subtype | (chunks.is_big_endian ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE),
        .sample_rate = layout->sample_rate,
        .frames = frames,
        .channels = layout->channels,
        .integer_bits = layout->encoding == ENCODING_PCM ? layout->bits : 0,
    };
    return true;
}
