/* Converting samples: averaging channels, and resampling through libsoxr at its default, high
 * quality.
 *
 * libsoxr's output differs in its last bits between processors. So it runs before the log, which
 * holds what it gave, and a replay never resamples.
 *
 * Put a block in, take blocks out until there are none, and repeat. Put an empty block last. The
 * output has no delay, and lasts as long as the input. A resampler belongs to one thread at a time,
 * and starts none. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* How many times higher one rate may be than the other. A filter's length grows with the ratio. */
#define RESAMPLER_RATIO_MAX 1024

/* Replaces the first `frames` samples with the mean of each frame. */
void samples_average(float *samples, size_t frames, unsigned channels);

struct resampler;

/* A generous estimate of what a resampler allocates. */
size_t resampler_memory_bytes(unsigned channels);
struct resampler *resampler_new(uint64_t from_rate, uint64_t to_rate, unsigned channels);
/* Harmless for NULL. */
void resampler_free(struct resampler *resampler);

void resampler_put(struct resampler *resampler, const float *samples, size_t frames);
/* Returns how many frames it gave. */
size_t resampler_take(struct resampler *resampler, float *samples, size_t frames_max);
