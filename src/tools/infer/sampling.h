/* Sampling: whether the steps of a sample come at a regular interval, as a sensor's do. If so,
 * infer suggests a `window` in a comment, with a `close.gap` that fits the interval. It does so too
 * for records that are windows already. Pure. */
#pragma once

#include "schema/sequence.h"
#include "tools/infer/plan.h"

/* A zeroed struct is ready for use. */
struct sampling {
    struct buffer intervals; /* doubles: the first distances between neighbours, but for ties */
    size_t tie_count;
};

void sampling_release(struct sampling *sampling);
void sampling_add(struct sampling *sampling, const struct sequence *sequence);

/* Adds lines of comment for the stream's part of the config, or nothing. */
void sampling_suggest_window(struct buffer *to, struct sampling *sampling, const struct plan *plan);
