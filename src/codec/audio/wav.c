/* libsndfile converts the samples. It is given only the data chunk, as a raw file of the layout
 * that wav_chunks.h found. So it never parses a sender's tags, for which it would allocate outside
 * the memory budget, and never guesses at a layout.
 *
 * It keeps the reason for a failed open in a global, where any thread's open overwrites it. We
 * never read that: the layout is checked first, and the messages are our own. */
#include "codec/audio/wav.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <sndfile.h>
#include <stdio.h>

#include "codec/audio/wav_chunks.h"
#include "codec/scratch.h"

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

/* The layout */

static const struct encoding *find_encoding(const struct wav_layout *layout)
{
    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        if (encodings[i].tag == layout->encoding)
            return &encodings[i];
    return NULL;
}

static bool refuse_layout(const struct wav_layout *layout, const char *field,
                          struct refusal *refusal)
{
    const struct encoding *encoding = find_encoding(layout);
    return refuse(refusal, REJECT_SYNTAX, field,
                  "expected a WAV file of integer PCM up to 32 bits, float, A-law or mu-law, got "
                  "%u-bit %s (format 0x%04x, channels: %u, bytes in a frame: %u)",
                  layout->bits, encoding ? encoding->name : "samples of an unknown kind",
                  layout->encoding, layout->channels, layout->frame_bytes);
}

/* libsndfile's name for the layout's samples, or 0 if we do not take them. */
static int find_subtype(const struct wav_layout *layout)
{
    const struct encoding *encoding = find_encoding(layout);
    unsigned sample_bytes = (layout->bits + 7) / 8;
    bool is_regular = encoding && !layout->is_vendor_format &&
                      sample_bytes < COUNT_OF(encoding->subtypes) &&
                      (layout->encoding == ENCODING_PCM || layout->bits % 8 == 0) &&
                      layout->frame_bytes == layout->channels * sample_bytes;
    return is_regular ? encoding->subtypes[sample_bytes] : 0;
}

static bool check_layout(const struct wav_layout *layout, const struct audio *audio,
                         struct refusal *refusal)
{
    const char *field = audio->feature->name;
    if (find_subtype(layout) == 0)
        return refuse_layout(layout, field, refusal);
    if (layout->sample_rate != audio->sample_rate)
        return refuse(refusal, REJECT_VALUE, field,
                      "expected a sample rate of %" PRIu64 " Hz, got %" PRIu32 " Hz",
                      audio->sample_rate, layout->sample_rate);
    if (layout->channels != audio->channels)
        return refuse(refusal, REJECT_SHAPE, field, "expected %" PRIu64 " channel%s, got %u",
                      audio->channels, audio->channels == 1 ? "" : "s", layout->channels);
    return true;
}

/* libsndfile's virtual I/O, over bytes in memory */

struct memory_file {
    struct slice data;
    sf_count_t position;
};

static sf_count_t memory_size(void *file)
{
    return (sf_count_t)((const struct memory_file *)file)->data.size;
}

static sf_count_t memory_tell(void *file)
{
    return ((const struct memory_file *)file)->position;
}

static sf_count_t memory_seek(sf_count_t offset, int whence, void *context)
{
    struct memory_file *file = context;
    offset += whence == SEEK_CUR ? file->position : whence == SEEK_END ? memory_size(file) : 0;
    if (offset < 0 || offset > memory_size(file))
        return -1;
    file->position = offset;
    return offset;
}

static sf_count_t memory_read(void *to, sf_count_t count, void *context)
{
    struct memory_file *file = context;
    count = MIN(count, memory_size(file) - file->position);
    memcpy(to, file->data.data + file->position, (size_t)count);
    file->position += count;
    return count;
}

/* The samples */

static bool convert(const struct wav_chunks *chunks, float *samples, size_t frame_count)
{
    SF_VIRTUAL_IO io = {
        .get_filelen = memory_size, .seek = memory_seek, .read = memory_read, .tell = memory_tell};
    struct memory_file data = {chunks->data, 0};
    SF_INFO info = {
        .samplerate = (int)chunks->layout.sample_rate,
        .channels = (int)chunks->layout.channels,
        .format = SF_FORMAT_RAW | find_subtype(&chunks->layout) |
                  (chunks->is_big_endian ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE),
    };
    SNDFILE *file = sf_open_virtual(&io, SFM_READ, &info, &data);
    if (!file)
        return false;
    sf_count_t frames_read = sf_readf_float(file, samples, (sf_count_t)frame_count);
    sf_close(file);
    return frames_read == (sf_count_t)frame_count;
}

/* The largest 32-bit integers round up to 1. */
static void keep_below_one(float *samples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        samples[i] = MIN(samples[i], 1 - FLT_EPSILON / 2);
}

static bool check_finite(const float *samples, size_t count, const struct audio *audio,
                         struct refusal *refusal)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(samples[i]))
            return refuse(refusal, REJECT_VALUE, audio->feature->name,
                          "expected finite samples, got %s in frame %zu (`allow_nan` takes it)",
                          isnan(samples[i]) ? "NaN" : "infinity", i / (size_t)audio->channels);
    return true;
}

bool wav_decode(struct slice file, const struct audio *audio, struct reservation *reservation,
                struct buffer *samples, struct refusal *refusal)
{
    const char *field = audio->feature->name;
    if (!wav_is_one(file))
        return refuse(refusal, REJECT_SYNTAX, field,
                      "expected a WAV file, which starts with RIFF, RIFX or RF64 and then WAVE");
    struct wav_chunks chunks;
    if (!wav_find_chunks(file, &chunks, &refusal->error))
        return refusal_blame(refusal, REJECT_SYNTAX, field);
    if (!check_layout(&chunks.layout, audio, refusal))
        return false;

    size_t frame_count = chunks.data.size / chunks.layout.frame_bytes;
    size_t count = frame_count * chunks.layout.channels;
    if (count == 0)
        return true;
    if (!scratch_make_room(reservation, samples, count * sizeof(float)))
        return refuse_for_memory(refusal);
    float *floats = (float *)samples->data;
    if (!convert(&chunks, floats, frame_count))
        return refuse_layout(&chunks.layout, field, refusal);
    samples->size = count * sizeof(float);
    if (chunks.layout.encoding != ENCODING_PCM)
        return audio->feature->allow_nan || check_finite(floats, count, audio, refusal);
    if (chunks.layout.bits > FLT_MANT_DIG)
        keep_below_one(floats, count);
    return true;
}
