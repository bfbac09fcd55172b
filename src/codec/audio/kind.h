/* What kind of audio a body is. Any bytes are valid PCM, so a file of another kind would be stored
 * as noise unless it were recognised here. */
#pragma once

#include "schema/stream.h"
#include "util/error.h"
#include "util/slice.h"

enum audio_kind {
    AUDIO_PCM,
    AUDIO_WAV,   /* by its first bytes, or else by its label; it may still be broken */
    AUDIO_OTHER, /* the error names it */
};

/* `content_type` is the sender's label, as in HTTP; it may be empty. Raw PCM is
 * AUDIO_OTHER if the label gives it another `rate` or `channels` than the stream's. */
enum audio_kind audio_kind_of(struct slice body, struct slice content_type,
                              const struct audio *audio, struct error *error);
