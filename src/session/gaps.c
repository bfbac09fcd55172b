#include "session/gaps.h"

#include <math.h>

#include "schema/row.h"

struct gap_rule gap_rule_of(const struct stream *stream)
{
    if (!stream->close.gap.is_set)
        return (struct gap_rule){0};
    return (struct gap_rule){stream->close.gap, (size_t)(stream->order_by - stream->steps),
                             stream->order_by->type == FEATURE_FLOAT};
}

static const uint8_t *order_value(const struct gap_rule *rule, const uint8_t *step)
{
    step = row_skip_step(step, rule->feature_index);
    return row_take_cell(&step).data;
}

bool gap_may_part(const struct gap_rule *rule, const uint8_t *step, const uint8_t *other)
{
    const uint8_t *values[] = {order_value(rule, step), order_value(rule, other)};
    if (rule->is_float) {
        float a;
        float b;
        memcpy(&a, values[0], sizeof a);
        memcpy(&b, values[1], sizeof b);
        return !islessequal(fabs((double)a - (double)b), rule->width.real); /* true for a NaN */
    }
    int64_t a = (int64_t)varint_take(&values[0]);
    int64_t b = (int64_t)varint_take(&values[1]);
    return (uint64_t)MAX(a, b) - (uint64_t)MIN(a, b) > (uint64_t)rule->width.integer;
}
