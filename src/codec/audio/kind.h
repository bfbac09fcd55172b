/* Tells whether a body is a file that we read, raw PCM or something else, by its first bytes and
 * its Content-Type. Any bytes are valid PCM, so a file of another kind would be stored as noise
 * unless it were recognised here. Pure.
 *
 * An ID3 tag may stand before a file of any format, so what follows it decides. If that is nothing
 * known, the file is MP3. */
#pragma once

#include "schema/stream.h"
#include "util/error.h"
#include "util/slice.h"

enum audio_kind {
    AUDIO_PCM,
    /* A file, by its first bytes or else by its Content-Type. It may still be broken. */
    AUDIO_WAV,
    AUDIO_FLAC,
    AUDIO_OGG,
    AUDIO_MP3,
    AUDIO_OTHER, /* the error names it */
};

static inline bool audio_kind_is_file(enum audio_kind kind)
{
    return kind != AUDIO_PCM && kind != AUDIO_OTHER;
}

/* `content_type` is as in HTTP, and may be empty. Raw PCM is AUDIO_OTHER if it gives another `rate`
 * or `channels` than the stream's. */
enum audio_kind audio_kind_of(struct slice body, struct slice content_type,
                              const struct audio *audio, struct error *error);

/* The audio format that starts with these bytes, whether we read it or not. NULL if none does. */
const char *audio_format_name(struct slice start);
