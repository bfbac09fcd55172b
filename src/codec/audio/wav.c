/* libsndfile converts the samples. It is shown a tidied file: the format, the data with its true
 * length, and nothing else. So it never parses a sender's tags, for which it would allocate unpaid,
 * and never guesses at a layout.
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
#include "util/wire.h"

#define ENCODING_PCM 1
#define FORMAT_MAX_BYTES 40
/* Leaves room for the head within the 32 bits of a RIFF size. */
#define DATA_MAX_BYTES 0xffff0000

#define BYTES(count) (1U << (count))

static const struct encoding {
    const char *name;
    unsigned tag;
    unsigned sample_sizes; /* those that we take */
} encodings[] = {
    {"integer PCM", ENCODING_PCM, BYTES(1) | BYTES(2) | BYTES(3) | BYTES(4)},
    {"float", 0x03, BYTES(4) | BYTES(8)},
    {"A-law", 0x06, BYTES(1)},
    {"mu-law", 0x07, BYTES(1)},
    {"Microsoft ADPCM", 0x02, 0},
    {"IMA ADPCM", 0x11, 0},
    {"GSM 6.10", 0x31, 0},
    {"MP3", 0x55, 0},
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

static bool is_supported(const struct wav_layout *layout)
{
    const struct encoding *encoding = find_encoding(layout);
    unsigned sample_bytes = (layout->bits + 7) / 8;
    return encoding && sample_bytes <= sizeof(double) &&
           encoding->sample_sizes & BYTES(sample_bytes) &&
           (layout->encoding == ENCODING_PCM || layout->bits % 8 == 0) &&
           layout->frame_bytes == layout->channels * sample_bytes;
}

static bool check_chunks(const struct wav_chunks *chunks, const struct audio *audio,
                         struct refusal *refusal)
{
    const struct wav_layout *layout = &chunks->layout;
    const char *field = audio->feature->name;
    if (!is_supported(layout))
        return refuse_layout(layout, field, refusal);
    if (layout->sample_rate != audio->sample_rate)
        return refuse(refusal, REJECT_VALUE, field,
                      "expected a sample rate of %" PRIu64 " Hz, got %" PRIu32 " Hz",
                      audio->sample_rate, layout->sample_rate);
    if (layout->channels != audio->channels)
        return refuse(refusal, REJECT_SHAPE, field, "expected %" PRIu64 " channel%s, got %u",
                      audio->channels, audio->channels == 1 ? "" : "s", layout->channels);
    return chunks->data.size <= DATA_MAX_BYTES ||
           refuse(refusal, REJECT_SHAPE, field,
                  "expected less than 4 GiB of samples, got %zu bytes", chunks->data.size);
}

/* The file that libsndfile sees */

struct view {
    uint8_t head[12 + 8 + FORMAT_MAX_BYTES + 8];
    size_t head_size;
    struct slice data;
    sf_count_t position;
};

static uint8_t *put_chunk_head(uint8_t *to, const char *name, size_t size, bool is_big_endian)
{
    return u32_put(slice_put(to, slice_of_text(name)),
                   is_big_endian ? __builtin_bswap32((uint32_t)size) : (uint32_t)size);
}

static struct view view_of(const struct wav_chunks *chunks)
{
    bool is_big = chunks->is_big_endian;
    size_t format_size = MIN(chunks->format.size - chunks->format.size % 2, FORMAT_MAX_BYTES);
    struct view view = {.head_size = 12 + 8 + format_size + 8, .data = chunks->data};
    uint8_t *to = put_chunk_head(view.head, is_big ? "RIFX" : "RIFF",
                                 view.head_size - 8 + view.data.size, is_big);
    to = put_chunk_head(slice_put(to, slice_of_text("WAVE")), "fmt ", format_size, is_big);
    to = slice_put(to, slice_of(chunks->format.data, format_size));
    put_chunk_head(to, "data", view.data.size, is_big);
    return view;
}

static sf_count_t view_size(void *context)
{
    const struct view *view = context;
    return (sf_count_t)(view->head_size + view->data.size);
}

static sf_count_t view_tell(void *context)
{
    return ((const struct view *)context)->position;
}

static sf_count_t view_seek(sf_count_t offset, int whence, void *context)
{
    struct view *view = context;
    offset += whence == SEEK_CUR ? view->position : whence == SEEK_END ? view_size(view) : 0;
    if (offset < 0)
        return -1;
    view->position = offset;
    return offset;
}

/* Copies from `part`, which starts at `start` in the view, if the position lies within it. */
static size_t read_part(struct view *view, struct slice part, size_t start, uint8_t *to,
                        size_t room)
{
    size_t at = (size_t)view->position;
    if (at < start || at - start >= part.size)
        return 0;
    size_t size = MIN(room, part.size - (at - start));
    memcpy(to, part.data + (at - start), size);
    view->position += (sf_count_t)size;
    return size;
}

static sf_count_t view_read(void *to, sf_count_t count, void *context)
{
    struct view *view = context;
    size_t room = (size_t)MAX(count, 0);
    size_t size = read_part(view, slice_of(view->head, view->head_size), 0, to, room);
    size += read_part(view, view->data, view->head_size, (uint8_t *)to + size, room - size);
    return (sf_count_t)size;
}

/* The samples */

static bool convert(const struct wav_chunks *chunks, float *samples, size_t frame_count)
{
    SF_VIRTUAL_IO io = {
        .get_filelen = view_size, .seek = view_seek, .read = view_read, .tell = view_tell};
    struct view view = view_of(chunks);
    SF_INFO info = {0};
    SNDFILE *file = sf_open_virtual(&io, SFM_READ, &info, &view);
    if (!file)
        return false;
    bool is_read =
        info.channels == (int)chunks->layout.channels &&
        sf_readf_float(file, samples, (sf_count_t)frame_count) == (sf_count_t)frame_count;
    sf_close(file);
    return is_read;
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
    if (!check_chunks(&chunks, audio, refusal))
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
