/* An upper bound on the gaps among steps that are not yet sorted.
 *
 * Under `close.gap` every gap starts another record, and disk space must be reserved for those
 * before the part is sorted. A step that lies within `close.gap` of an earlier one adds no gap,
 * wherever it sorts, and any other step adds at most one. So comparing each step with the one
 * that arrived before it is exact for steps that arrive in order, and an upper bound for the
 * rest. session/order.h decides where records are really cut. */
#pragma once

#include "schema/stream.h"

/* What this needs to know of a stream. It holds no pointers, so it may outlive the stream. */
struct gap_rule {
    struct bound width; /* not set if the stream has no `close.gap` */
    size_t feature_index;
    bool is_float;
};

struct gap_rule gap_rule_of(const struct stream *stream);
/* Whether these two steps may end up with a gap between them. The rule's width must be set. */
bool gap_may_part(const struct gap_rule *rule, const uint8_t *step, const uint8_t *other);
