/* The outline (outline.h) of an Ogg file of Vorbis or Opus.
 *
 * It walks all pages, and takes the file only if they are one whole stream: each with the right
 * checksum, none missing, and the last marked as the end. */
#pragma once

#include "codec/audio/outline.h"

bool ogg_outline(struct slice file, struct audio_progress *progress, struct audio_outline *outline,
                 struct error *error);
