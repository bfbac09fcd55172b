/* The outline (outline.h) of a WAV file.
 *
 * It takes RIFF, RIFX and RF64 files of integer PCM (up to 32 bits), floats, A-law or mu-law.
 * libsndfile is given only the data chunk, as a raw file of the layout that wav_chunks.h found, so
 * it never guesses at a layout. */
#pragma once

#include "codec/audio/outline.h"

/* Whether the bytes start as a WAV file does. */
bool wav_is_one(struct slice bytes);

bool wav_outline(struct slice file, struct audio_outline *outline, struct error *error);
