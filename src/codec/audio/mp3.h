/* The outline (outline.h) of an MP3 file: MPEG 1, 2 or 2.5, Layer III.
 *
 * It walks all frames, and takes the file only if each follows the last with the same rate and
 * channels. Many encoders start with a silent frame that holds a Xing or Info header, and the file
 * must then have as many frames as that says. Without one, a file may end anywhere, and a part of a
 * frame at its end is left out. */
#pragma once

#include "codec/audio/outline.h"

bool mp3_outline(struct slice file, struct audio_progress *progress, struct audio_outline *outline,
                 struct error *error);
