#include "codec/fast_scalar.h"

#include <math.h>

#include "schema/timestamp.h"

static enum quick_way choose_way(const struct feature *feature)
{
    if (feature->missing_count > 0)
        return QUICK_NEVER;
    switch (feature->type) {
    case FEATURE_INT64:
        return QUICK_INTEGER;
    case FEATURE_FLOAT:
        return QUICK_FLOAT;
    case FEATURE_STRING:
        return QUICK_TEXT;
    case FEATURE_TIMESTAMP:
        return feature->format || feature->unit == UNIT_NS ? QUICK_NEVER : QUICK_INTEGER;
    case FEATURE_BYTES:
        break;
    }
    return QUICK_NEVER;
}

struct quick quick_for(const struct feature *feature)
{
    struct quick quick = {
        .way = choose_way(feature),
        .scale = 1,
        .min = feature->min.is_set ? feature->min.integer : INT64_MIN,
        .max = feature->max.is_set ? feature->max.integer : INT64_MAX,
        .real_min = feature->min.is_set ? feature->min.real : -INFINITY,
        .real_max = feature->max.is_set ? feature->max.real : INFINITY,
    };
    if (feature->type == FEATURE_TIMESTAMP) {
        quick.scale = feature->unit == UNIT_S ? 1000000 : feature->unit == UNIT_MS ? 1000 : 1;
        quick.min = GREATER(quick.min, TIMESTAMP_FIRST_US);
        quick.max = LESSER(quick.max, TIMESTAMP_LAST_US);
    }
    return quick;
}

/* Reading and dividing are two loops, since together they are too long a chain of steps for the
 * processor to overlap, and the second can use vector instructions. */
size_t quick_put_floats(const struct quick *quick, const struct value *values, size_t count,
                        uint8_t *to)
{
    double reals[QUICK_FLOATS_MAX];
    double divisors[QUICK_FLOATS_MAX];
    assert(count <= QUICK_FLOATS_MAX);
    size_t done = 0;
    while (done < count && values[done].kind == VALUE_NUMBER &&
           quick_read_decimal(values[done].text, &reals[done], &divisors[done]))
        done++;

    float floats[QUICK_FLOATS_MAX];
    for (size_t i = 0; i < done; i++) {
        reals[i] /= divisors[i];
        floats[i] = (float)reals[i];
    }
    memcpy(to, floats, done * sizeof *floats);
    bool has_bounds = quick->real_min > -INFINITY || quick->real_max < INFINITY;
    for (size_t i = 0; has_bounds && i < done; i++)
        if (reals[i] < quick->real_min || reals[i] > quick->real_max)
            return i;
    return done;
}
