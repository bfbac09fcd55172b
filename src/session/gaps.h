/* Gaps, foreseen: how many records `close.gap` may make of steps that are not yet sorted.
 *
 * A step that lies within the gap of one that is already there adds no gap, wherever it sorts, and
 * any other adds at most one. So comparing each step with the one that arrived before it is exact
 * for steps that arrive in order, and an upper bound for the rest. Only the disk reserve uses this:
 * session/order.h decides where records are really cut. */
#pragma once

#include "schema/stream.h"

/* What it takes to know of a stream. It points to nothing, so it may outlive the stream. */
struct gap_rule {
    struct bound width; /* not set if the stream has no `close.gap` */
    size_t feature_index;
    bool is_float;
};

struct gap_rule gap_rule_of(const struct stream *stream);
/* Whether these two steps may end up with a gap between them. The rule's width must be set. */
bool gap_may_part(const struct gap_rule *rule, const uint8_t *step, const uint8_t *other);
