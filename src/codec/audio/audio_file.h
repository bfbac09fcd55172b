/* An audio file: a whole WAV, FLAC, Ogg or MP3 file in memory to a stream's float32 samples, or the
 * reason why not.
 *
 *   bytes ──▶ outline ──▶ sample_reader ──▶ converter ──▶ samples
 *             structure   libsndfile        with `audio.convert`
 *
 * A few KiB of a compressed file can hold hours, and a file that claims a low rate grows when it is
 * resampled. So the samples are counted against a limit: before any is decoded if the file states
 * its length, and in any case as they come, a small block at a time. The samples and the libraries'
 * memory are paid for from a reservation.
 *
 * Any thread may do this, but it can take seconds, so an event loop asks audio_file_is_slow(). */
#pragma once

#include "codec/audio/kind.h"
#include "codec/audio/outline.h"
#include "codec/value.h"
#include "util/budget.h"

/* A file that is converted may hold this many times `samples_max`, which bounds the time that it
 * takes. Stereo at 48 kHz has 12 times the samples of mono at 8 kHz. */
#define AUDIO_SHRINK_MAX 16

/* All that it points to must outlive the file. */
struct audio_input {
    struct slice bytes;
    enum audio_kind kind; /* that of a file */
    const struct audio *audio;
    uint64_t samples_max; /* to give, in all channels together; 0 for no limit */
    struct reservation *reservation;
    struct audio_progress *progress; /* may be NULL; if it stops the work, the file is refused */
};

enum audio_status {
    AUDIO_GOES_ON,
    AUDIO_ENDED,
    AUDIO_REFUSED,  /* see the refusal, which may be for memory */
    AUDIO_TOO_LONG, /* for `samples_max` */
};

/* It starts zeroed. Release `floats` with budget_buffer_free(), whatever the status. */
struct audio_samples {
    enum audio_status status;
    struct buffer floats; /* whole frames, with the channels interleaved */
    struct refusal refusal;
};

/* False for a WAV file that needs no resampling, which is decoded about as fast as it is copied,
 * and is bounded by its own size. */
bool audio_file_is_slow(struct slice bytes, enum audio_kind kind, const struct audio *audio);

/* Gives all the samples, or none. */
void audio_file_decode(const struct audio_input *input, struct audio_samples *samples);

/* The same in pieces. A fault may be found only at the end, when others have been given. */
struct audio_file *audio_file_open(const struct audio_input *input);
void audio_file_close(struct audio_file *file);
/* Replaces the samples with about `piece_bytes` more. Call it until they no longer go on. */
void audio_file_read(struct audio_file *file, size_t piece_bytes, struct audio_samples *samples);
/* Whether the samples that it has given needed `audio.convert`. */
bool audio_file_is_converted(const struct audio_file *file);
