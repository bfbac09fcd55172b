/* The outline (outline.h) of an Ogg file of Vorbis or Opus.
 *
 * It walks all pages, and takes the file only if they are one whole stream: each with the right
 * checksum, none missing, and the last marked as the end.
 *
 * Each page also states a position, which should count the samples so far. ffmpeg writes its
 * input's timestamps there, which may start anywhere, jitter and skip. libsndfile believes them: it
 * then stops early, gives the encoder's delay as sound, or fails. So it is not shown the length of
 * a Vorbis stream, and an Opus stream's positions are patched to agree with its packets.
 *
 * libsndfile leaks memory when it refuses a Vorbis stream's headers, so all that it would refuse
 * them for is checked here first. */
#pragma once

#include "codec/audio/outline.h"
#include "util/budget.h"

/* The reservation pays for the outline's patches, which the caller frees after a failure too. If it
 * cannot, the error is ENOMEM. */
bool ogg_outline(struct slice file, struct audio_progress *progress,
                 struct reservation *reservation, struct audio_outline *outline,
                 struct error *error);
