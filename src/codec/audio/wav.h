/* WAV: a whole file in memory to float32 samples, or the reason why not. Any thread may call it.
 *
 * It takes RIFF, RIFX and RF64 files of integer PCM (up to 32 bits), floats, A-law or mu-law.
 * Integers are scaled to [-1, 1) as tf.audio.decode_wav scales 16 bits; floats are left alone. */
#pragma once

#include "codec/value.h"
#include "schema/stream.h"
#include "util/budget.h"

/* Whether the bytes start as a WAV file does. */
bool wav_is_one(struct slice bytes);

/* Fills `samples`, an empty scratch buffer (codec/scratch.h), with the channels interleaved. The
 * file must have the rate and the channels of `audio`. */
bool wav_decode(struct slice file, const struct audio *audio, struct reservation *reservation,
                struct buffer *samples, struct refusal *refusal);
