#include "codec/audio/audio_file.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "codec/audio/converter.h"
#include "codec/audio/flac.h"
#include "codec/audio/mp3.h"
#include "codec/audio/ogg.h"
#include "codec/audio/sample_reader.h"
#include "codec/audio/tags.h"
#include "codec/audio/wav.h"
#include "util/alloc.h"
#include "util/budget_buffer.h"

#define BLOCK_SAMPLES 8192

struct audio_file {
    struct audio_input input;
    struct audio_outline outline;
    struct sample_reader reader;
    struct resampler *resampler; /* NULL if the file has the stream's rate */
    size_t reserved_bytes;       /* for the libraries */
    bool has_begun;
    bool is_read; /* to its end; the resampler may still hold samples */
    bool is_too_long;
    uint64_t frames_given;
    float block[BLOCK_SAMPLES];
};

static const char *field_of(const struct audio_file *file)
{
    return file->input.audio->feature->name;
}

static bool reserve(struct audio_file *file, size_t size, struct refusal *refusal)
{
    if (!reservation_take(file->input.reservation, size))
        return refuse_for_memory(refusal);
    file->reserved_bytes += size;
    return true;
}

/* How many samples so many of the file's frames become. A file may claim any length, so this is not
 * an integer. */
static double samples_from(const struct audio_file *file, uint64_t frames)
{
    const struct audio *audio = file->input.audio;
    return round((double)frames * (double)audio->sample_rate / file->outline.sample_rate) *
           (double)audio->channels;
}

static bool check_length(struct audio_file *file, uint64_t frames)
{
    double most = (double)file->input.samples_max;
    file->is_too_long =
        most > 0 && (samples_from(file, frames) > most ||
                     (double)frames * file->outline.channels > AUDIO_SHRINK_MAX * most);
    return !file->is_too_long;
}

/* Beginning */

static bool make_outline(struct audio_file *file, struct error *error)
{
    const struct audio_input *input = &file->input;
    struct slice bytes = tags_skip_leading(input->bytes);
    if (bytes.size == 0 && input->bytes.size > 0)
        return error_set(error, "the MP3 file is cut short: nothing follows its ID3 tag");
    if (input->kind == AUDIO_WAV)
        return wav_outline(bytes, &file->outline, error);
    if (input->kind == AUDIO_FLAC)
        return flac_outline(bytes, &file->outline, error);
    if (input->kind == AUDIO_OGG)
        return ogg_outline(bytes, input->progress, input->reservation, &file->outline, error);
    return mp3_outline(bytes, input->progress, &file->outline, error);
}

static bool refuse_rate(const struct audio_file *file, const char *advice, struct refusal *refusal)
{
    return refuse(refusal, REJECT_VALUE, field_of(file),
                  "expected a sample rate of %" PRIu64 " Hz, got %" PRIu32 " Hz%s",
                  file->input.audio->sample_rate, file->outline.sample_rate, advice);
}

static bool check_layout(const struct audio_file *file, struct refusal *refusal)
{
    const struct audio *audio = file->input.audio;
    const struct audio_outline *outline = &file->outline;
    if (outline->sample_rate == 0)
        return refuse_rate(file, "", refusal);
    if (outline->sample_rate != audio->sample_rate && !audio->converts)
        return refuse_rate(file, "; `audio.convert: true` resamples it", refusal);
    bool is_mono = audio->channels == 1;
    return outline->channels == audio->channels || (is_mono && audio->converts) ||
           refuse(refusal, REJECT_SHAPE, field_of(file), "expected %" PRIu64 " %s, got %u; %s",
                  audio->channels, is_mono ? "channel" : "channels", outline->channels,
                  is_mono ? "`audio.convert: true` averages them"
                          : "`audio.convert` only averages channels down to mono");
}

static bool begin_resampling(struct audio_file *file, struct refusal *refusal)
{
    uint64_t from = file->outline.sample_rate, to = file->input.audio->sample_rate;
    unsigned channels = (unsigned)file->input.audio->channels;
    if (from == to)
        return true;
    if (MAX(from, to) > RESAMPLER_RATIO_MAX * MIN(from, to))
        return refuse_rate(file, ", which is too far from it for `audio.convert`", refusal);
    if (!reserve(file, resampler_memory_bytes(channels), refusal))
        return false;
    file->resampler = resampler_new(from, to, channels);
    return true;
}

static bool states_length(const struct audio_file *file)
{
    return file->outline.frames != AUDIO_FRAMES_UNKNOWN;
}

static bool begin(struct audio_file *file, struct refusal *refusal)
{
    file->has_begun = true;
    if (!make_outline(file, &refusal->error))
        return refusal->error.kind == ERROR_SYSTEM && refusal->error.code == ENOMEM
                   ? refuse_for_memory(refusal)
                   : refusal_blame(refusal, REJECT_SYNTAX, field_of(file));
    if (!reserve(file, file->outline.decoder_bytes, refusal))
        return false;
    if (!sample_reader_open(&file->reader, &file->outline, file->input.progress, &refusal->error))
        return refusal_blame(refusal, REJECT_SYNTAX, field_of(file));
    return check_layout(file, refusal) &&
           (!states_length(file) || check_length(file, file->outline.frames)) &&
           begin_resampling(file, refusal);
}

/* Blocks */

static bool check_finite(const struct audio_file *file, size_t frames, size_t channels,
                         uint64_t first_frame, struct refusal *refusal)
{
    for (size_t i = 0; !file->input.audio->feature->allow_nan && i < frames * channels; i++)
        if (!isfinite(file->block[i]))
            return refuse(refusal, REJECT_VALUE, field_of(file),
                          "expected finite samples, got %s in frame %" PRIu64
                          " (`allow_nan` takes it)",
                          isnan(file->block[i]) ? "NaN" : "infinity", first_frame + i / channels);
    return true;
}

/* Fills the block at the file's rate, with the stream's channels. */
static bool read_block(struct audio_file *file, size_t *frames, struct refusal *refusal)
{
    unsigned channels = file->outline.channels;
    uint64_t first_frame = file->reader.frames_read;
    *frames = BLOCK_SAMPLES / channels;
    if (!sample_reader_read(&file->reader, file->block, frames, &refusal->error))
        return refusal_blame(refusal, REJECT_SYNTAX, field_of(file));
    file->is_read = *frames == 0;
    bool are_integers = file->outline.integer_bits > 0;
    if (!check_length(file, file->reader.frames_read) ||
        !(are_integers || check_finite(file, *frames, channels, first_frame, refusal)))
        return false;
    if (channels != file->input.audio->channels)
        samples_average(file->block, *frames, channels);
    return true;
}

/* Fills the block as the stream wants it. There are no frames at the end. */
static bool next_block(struct audio_file *file, size_t *frames, struct refusal *refusal)
{
    if (!file->resampler)
        return read_block(file, frames, refusal);
    size_t channels = file->input.audio->channels;
    for (;;) {
        *frames = resampler_take(file->resampler, file->block, BLOCK_SAMPLES / channels);
        /* The largest floats overflow in the filter. */
        if (*frames > 0 || file->is_read)
            return check_finite(file, *frames, channels, file->frames_given, refusal);
        if (!read_block(file, frames, refusal))
            return false;
        resampler_put(file->resampler, file->block, *frames);
    }
}

static bool read_piece(struct audio_file *file, size_t piece_bytes, struct audio_samples *samples)
{
    struct reservation *reservation = file->input.reservation;
    struct buffer *floats = &samples->floats;
    /* The memory for a stated length is taken at once, so a file that cannot have it costs no time.
     */
    size_t expected_bytes = MIN(piece_bytes, SIZE_MAX / 4);
    if (states_length(file)) {
        double all_bytes = samples_from(file, file->outline.frames) * sizeof(float);
        expected_bytes = (size_t)fmin(all_bytes, (double)expected_bytes);
        if (!budget_buffer_reserve(reservation, floats, expected_bytes, 0))
            return refuse_for_memory(&samples->refusal);
    }
    size_t frames;
    do {
        if (!next_block(file, &frames, &samples->refusal))
            return false;
        file->frames_given += frames;
        size_t size = frames * file->input.audio->channels * sizeof(float);
        if (!budget_buffer_add(reservation, floats, slice_of(file->block, size), expected_bytes))
            return refuse_for_memory(&samples->refusal);
    } while (frames > 0 && floats->size < piece_bytes);
    samples->status = frames > 0 ? AUDIO_GOES_ON : AUDIO_ENDED;
    return true;
}

/* The file */

bool audio_file_is_slow(struct slice bytes, enum audio_kind kind, const struct audio *audio)
{
    if (kind != AUDIO_WAV)
        return audio_kind_is_file(kind);
    struct audio_outline outline;
    struct error left_to_decoding;
    return audio->converts && wav_outline(tags_skip_leading(bytes), &outline, &left_to_decoding) &&
           outline.sample_rate != audio->sample_rate;
}

struct audio_file *audio_file_open(const struct audio_input *input)
{
    assert(audio_kind_is_file(input->kind));
    struct audio_file *file = alloc_bytes(sizeof *file);
    memset(file, 0, offsetof(struct audio_file, block));
    file->input = *input;
    return file;
}

void audio_file_close(struct audio_file *file)
{
    resampler_free(file->resampler);
    sample_reader_close(&file->reader);
    budget_buffer_free(file->input.reservation, &file->outline.patches);
    reservation_give(file->input.reservation, file->reserved_bytes);
    free(file);
}

void audio_file_read(struct audio_file *file, size_t piece_bytes, struct audio_samples *samples)
{
    samples->floats.size = 0;
    if ((file->has_begun || begin(file, &samples->refusal)) &&
        read_piece(file, piece_bytes, samples))
        return;
    samples->status = file->is_too_long ? AUDIO_TOO_LONG : AUDIO_REFUSED;
    budget_buffer_free(file->input.reservation, &samples->floats);
}

bool audio_file_is_converted(const struct audio_file *file)
{
    return file->resampler || file->outline.channels != file->input.audio->channels;
}

void audio_file_decode(const struct audio_input *input, struct audio_samples *samples)
{
    struct audio_file *file = audio_file_open(input);
    audio_file_read(file, SIZE_MAX, samples);
    audio_file_close(file);
    budget_buffer_trim(input->reservation, &samples->floats);
}
