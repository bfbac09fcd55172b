/* Tells whether a body is WAV, raw PCM or something else, by its first bytes and its Content-Type.
 * Any bytes are valid PCM, so a file of another kind would be stored as noise unless it were
 * recognised here. Pure. */
#pragma once

#include "schema/stream.h"
#include "util/error.h"
#include "util/slice.h"

enum audio_kind {
    AUDIO_PCM,
    AUDIO_WAV,   /* by its first bytes, or else by its Content-Type; it may still be broken */
    AUDIO_OTHER, /* the error names it */
};

/* `content_type` is as in HTTP, and may be empty. Raw PCM is AUDIO_OTHER if it gives another `rate`
 * or `channels` than the stream's. */
enum audio_kind audio_kind_of(struct slice body, struct slice content_type,
                              const struct audio *audio, struct error *error);
