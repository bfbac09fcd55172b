/* An outline: what a file's own structure says, and which of its bytes libsndfile is to see.
 *
 * libsndfile is made for playing what can be played. It opens a file that was cut short, skips over
 * damage, and stops at the end of the first of several streams, all without an error. It also
 * parses a sender's tags, for which it allocates outside the memory budget. So each format has a
 * module that checks the file's structure first and fills in an outline. Those modules are pure,
 * and decode no samples. */
#pragma once

#include "util/buffer.h"
#include "util/error.h"
#include "util/slice.h"

#define AUDIO_FRAMES_UNKNOWN UINT64_MAX

/* Bytes that libsndfile sees in place of those of the data, which is not ours to change. */
struct audio_patch {
    size_t at;
    uint8_t bytes[20];
};

struct audio_outline {
    const char *name; /* of the format, for messages */

    /* libsndfile reads these two as one file. */
    uint8_t head[80];
    size_t head_size;
    struct slice data;
    struct buffer patches; /* of struct audio_patch, in order and apart */
    int format;            /* libsndfile's: the container, or all of it for SF_FORMAT_RAW */
    bool hides_size;       /* from libsndfile, which must not guess the length from it */

    /* Where these two are 0 and unknown, sample_reader_open() fills in what libsndfile finds. */
    uint32_t sample_rate;
    uint64_t frames; /* a frame is one sample of each channel */
    unsigned channels;

    unsigned lead_in_frames; /* at the start, that may not decode though the file is sound */

    unsigned integer_bits; /* 0 unless the samples are stored as integers */
    const uint8_t *md5;    /* of those integers, or NULL */
    size_t decoder_bytes;  /* a generous estimate of what the libraries will allocate */
};

/* Lets the caller follow long work, and stop it. */
struct audio_progress {
    /* Called often, with a byte of the file that is about to be read. To stop the work, it sets the
     * error and returns false. */
    bool (*advance)(struct audio_progress *progress, const uint8_t *at, struct error *error);
};

/* `progress` may be NULL. */
static inline bool audio_advance(struct audio_progress *progress, const uint8_t *at,
                                 struct error *error)
{
    return !progress || progress->advance(progress, at, error);
}

static inline uint64_t big_endian_get(const uint8_t *from, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | from[i];
    return number;
}
