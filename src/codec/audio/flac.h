/* The outline (outline.h) of a FLAC file of 8, 16 or 24 bits.
 *
 * Its frames can only be told apart by decoding them, so this reads just the metadata. The outline
 * gives the length and the MD5 that the file states, and sample_reader.h holds the samples to both.
 */
#pragma once

#include "codec/audio/outline.h"

bool flac_outline(struct slice file, struct audio_outline *outline, struct error *error);
