#include "session/order.h"

#include <math.h>

#include "schema/row.h"
#include "util/alloc.h"

#define KEPT_STEPS 16384
#define INSERTION_MAX 16

void order_release(struct order *order)
{
    free(order->steps);
    free(order->keys);
    *order = (struct order){0};
}

void order_shrink(struct order *order)
{
    if (order->capacity > KEPT_STEPS)
        order_release(order);
}

/* A float's key is its magnitude's bits with its sign, which sort as the floats do. */
static int64_t key_of_float(uint32_t bits)
{
    int64_t magnitude = bits & 0x7fffffff;
    if (magnitude > 0x7f800000)
        return 0x7fc00000;
    return bits >> 31 ? -magnitude : magnitude;
}

static double float_of_key(int64_t key)
{
    float magnitude;
    uint32_t bits = (uint32_t)(key < 0 ? -key : key);
    memcpy(&magnitude, &bits, sizeof magnitude);
    return key < 0 ? -magnitude : magnitude;
}

static inline int64_t key_of_payload(bool is_float, struct slice payload)
{
    return is_float ? key_of_float(u32_get(payload.data)) : (int64_t)varint_get(payload);
}

static int64_t key_of_step(const uint8_t *step, size_t feature_index, bool is_float)
{
    step = row_skip_step(step, feature_index);
    return key_of_payload(is_float, row_take_cell(&step));
}

int64_t order_key_of_step(const struct stream *stream, const uint8_t *step)
{
    return key_of_step(step, (size_t)(stream->order_by - stream->steps),
                       stream->order_by->type == FEATURE_FLOAT);
}

/* Finds the steps and their keys, and returns whether they are in order already. */
static bool index_steps(struct order *order, const struct stream *stream, const uint8_t *at,
                        size_t count)
{
    size_t feature_count = stream->step_count;
    size_t before = stream->order_by ? (size_t)(stream->order_by - stream->steps) : feature_count;
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        order->steps[i] = at;
        at = row_skip_step(at, before);
        if (!stream->order_by)
            continue;
        order->keys[i] =
            key_of_payload(stream->order_by->type == FEATURE_FLOAT, row_take_cell(&at));
        is_sorted &= i == 0 || order->keys[i - 1] <= order->keys[i];
        at = row_skip_step(at, feature_count - before - 1);
    }
    return is_sorted;
}

static void insertion_sort(int64_t *keys, const uint8_t **steps, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        int64_t key = keys[i];
        const uint8_t *step = steps[i];
        size_t at = i;
        for (; at > 0 && keys[at - 1] > key; at--) {
            keys[at] = keys[at - 1];
            steps[at] = steps[at - 1];
        }
        keys[at] = key;
        steps[at] = step;
    }
}

/* Stable, and close to linear for steps that are nearly in order, as most are. The spare arrays
 * hold half of `count`. */
static void merge_sort(int64_t *keys, const uint8_t **steps, size_t count, int64_t *spare_keys,
                       const uint8_t **spare_steps)
{
    if (count <= INSERTION_MAX) {
        insertion_sort(keys, steps, count);
        return;
    }
    size_t half = count / 2;
    merge_sort(keys, steps, half, spare_keys, spare_steps);
    merge_sort(keys + half, steps + half, count - half, spare_keys, spare_steps);
    if (keys[half - 1] <= keys[half])
        return;

    memcpy(spare_keys, keys, half * sizeof *keys);
    memcpy(spare_steps, steps, half * sizeof *steps);
    for (size_t to = 0, left = 0, right = half; left < half; to++) {
        bool takes_right = right < count && keys[right] < spare_keys[left];
        keys[to] = takes_right ? keys[right] : spare_keys[left];
        steps[to] = takes_right ? steps[right++] : spare_steps[left++];
    }
}

void order_reserve(struct order *order, size_t count)
{
    if (count <= order->capacity)
        return;
    order->steps = alloc_resize(order->steps, count, sizeof *order->steps);
    order->keys = alloc_resize(order->keys, count, sizeof *order->keys);
    order->capacity = count;
}

void order_sort(struct order *order, const struct stream *stream, const uint8_t *rows, size_t count)
{
    order_reserve(order, count + count / 2 + 1);
    if (!index_steps(order, stream, rows, count))
        merge_sort(order->keys, order->steps, count, order->keys + count, order->steps + count);
}

size_t order_find_gap(const struct order *order, const struct stream *stream, size_t first,
                      size_t count)
{
    const struct bound *gap = &stream->close.gap;
    if (!gap->is_set)
        return count;
    for (size_t i = first + 1; i < count; i++) {
        int64_t before = order->keys[i - 1];
        int64_t after = order->keys[i];
        if (stream->order_by->type == FEATURE_FLOAT
                ? isgreater(float_of_key(after) - float_of_key(before), gap->real)
                : (uint64_t)after - (uint64_t)before > (uint64_t)gap->integer)
            return i;
    }
    return count;
}

struct gap_rule gap_rule_of(const struct stream *stream)
{
    if (!stream->close.gap.is_set)
        return (struct gap_rule){0};
    return (struct gap_rule){stream->close.gap, (size_t)(stream->order_by - stream->steps),
                             stream->order_by->type == FEATURE_FLOAT};
}

double gap_distance(const struct gap_rule *rule, int64_t lower, int64_t higher)
{
    return rule->is_float ? float_of_key(higher) - float_of_key(lower)
                          : (double)((uint64_t)higher - (uint64_t)lower);
}

bool gap_divides(const struct gap_rule *rule, int64_t lower, int64_t higher)
{
    if (rule->is_float) /* true for a NaN */
        return !islessequal(gap_distance(rule, lower, higher), rule->width.real);
    return (uint64_t)higher - (uint64_t)lower > (uint64_t)rule->width.integer;
}

bool gap_may_part(const struct gap_rule *rule, const uint8_t *step, const uint8_t *other)
{
    int64_t a = key_of_step(step, rule->feature_index, rule->is_float);
    int64_t b = key_of_step(other, rule->feature_index, rule->is_float);
    return gap_divides(rule, MIN(a, b), MAX(a, b));
}
