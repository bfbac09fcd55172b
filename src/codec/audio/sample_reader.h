/* Reads the samples of an outlined file through libsndfile, as float32 with the channels
 * interleaved, and holds them to the length and the checksum that the file states.
 *
 * Integers are scaled to [-1, 1) as tf.audio.decode_wav scales 16 bits; floats are left alone. A
 * reader belongs to one thread at a time. */
#pragma once

#include <openssl/types.h>
#include <sndfile.h>

#include "codec/audio/outline.h"

/* The fields are private, but for `frames_read`. It must not move while it is open. */
struct sample_reader {
    const struct audio_outline *outline;
    struct audio_progress *progress;
    SNDFILE *file;
    sf_count_t position; /* in the outline's head and data */
    uint64_t frames_read;
    EVP_MD_CTX *md5;
    bool is_stopped;     /* by `progress` */
    struct error *error; /* of the call that is under way */
};

/* Completes the outline, which must outlive the reader. Close it after a failure too. */
bool sample_reader_open(struct sample_reader *reader, struct audio_outline *outline,
                        struct audio_progress *progress, struct error *error);
/* Harmless for a zeroed reader. */
void sample_reader_close(struct sample_reader *reader);

/* Reads up to `*frames` frames, and sets that to how many it read: 0 at the end of a sound file. */
bool sample_reader_read(struct sample_reader *reader, float *samples, size_t *frames,
                        struct error *error);
