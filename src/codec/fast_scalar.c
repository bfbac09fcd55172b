#include "codec/fast_scalar.h"

#include <math.h>

#include "schema/timestamp.h"

static enum fast_scalar_way choose_way(const struct feature *feature)
{
    if (feature->missing_count > 0)
        return FAST_SCALAR_NEVER;
    switch (feature->type) {
    case FEATURE_INT64:
        return FAST_SCALAR_INTEGER;
    case FEATURE_FLOAT:
        return FAST_SCALAR_FLOAT;
    case FEATURE_STRING:
        return FAST_SCALAR_TEXT;
    case FEATURE_TIMESTAMP:
        return feature->format || feature->unit == UNIT_NS ? FAST_SCALAR_NEVER
                                                           : FAST_SCALAR_INTEGER;
    case FEATURE_BYTES:
        break;
    }
    return FAST_SCALAR_NEVER;
}

struct fast_scalar fast_scalar_for(const struct feature *feature)
{
    struct fast_scalar fast = {
        .way = choose_way(feature),
        .scale = 1,
        .min = feature->min.is_set ? feature->min.integer : INT64_MIN,
        .max = feature->max.is_set ? feature->max.integer : INT64_MAX,
        .real_min = feature->min.is_set ? feature->min.real : -INFINITY,
        .real_max = feature->max.is_set ? feature->max.real : INFINITY,
    };
    if (feature->type == FEATURE_TIMESTAMP) {
        fast.scale = feature->unit == UNIT_S ? 1000000 : feature->unit == UNIT_MS ? 1000 : 1;
        fast.min = MAX(fast.min, TIMESTAMP_FIRST_US);
        fast.max = MIN(fast.max, TIMESTAMP_LAST_US);
    }
    return fast;
}

/* Reading and dividing are separate loops. In one loop, each value would be too long a chain of
 * dependent instructions for the processor to overlap. The second loop also becomes vector code. */
size_t fast_scalar_put_floats(const struct fast_scalar *fast, const struct value *values,
                              size_t count, uint8_t *to)
{
    double reals[FAST_SCALAR_FLOATS_MAX];
    double divisors[FAST_SCALAR_FLOATS_MAX];
    assert(count <= FAST_SCALAR_FLOATS_MAX);
    size_t done = 0;
    while (done < count && values[done].kind == VALUE_NUMBER &&
           fast_scalar_read_decimal(values[done].text, &reals[done], &divisors[done]))
        done++;

    float floats[FAST_SCALAR_FLOATS_MAX];
    for (size_t i = 0; i < done; i++) {
        reals[i] /= divisors[i];
        floats[i] = (float)reals[i];
    }
    memcpy(to, floats, done * sizeof *floats);
    bool has_bounds = fast->real_min > -INFINITY || fast->real_max < INFINITY;
    for (size_t i = 0; has_bounds && i < done; i++)
        if (reals[i] < fast->real_min || reals[i] > fast->real_max)
            return i;
    return done;
}
