/* What kind of audio a body is. Any bytes are valid PCM, so a file of another kind would be stored
 * as noise unless it were recognised here. */
#pragma once

#include "util/error.h"
#include "util/slice.h"

enum audio_kind {
    AUDIO_PCM,
    AUDIO_WAV,   /* by its first bytes, or else by its label; it may still be broken */
    AUDIO_OTHER, /* the error names it */
};

/* `content_type` is the sender's label, as in HTTP; it may be empty. */
enum audio_kind audio_kind_of(struct slice body, struct slice content_type, struct error *error);
