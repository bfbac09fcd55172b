/* Cells: the values of an event's fields to one feature's payload.
 *
 * Shapes, gathered fields and `missing` are settled here. A value that is absent as a whole is the
 * caller's affair, since context and steps differ in that; a gap within a vector of fixed shape
 * takes its place in the default. */
#pragma once

#include "codec/fast_scalar.h"
#include "codec/fields.h"
#include "util/budget.h"

/* A feature, bound to the fields that it reads. */
struct binding {
    const struct feature *feature;
    struct source *sources; /* one for each of `from` */
    struct fast_scalar fast;
    bool is_plain; /* one scalar from one field */
};

void binding_init(struct binding *binding, const struct feature *feature, struct fields *fields,
                  unsigned uses);
void binding_release(struct binding *binding);

/* Whether a value is neither absent, null nor one of the feature's `missing`. */
static inline bool binding_takes(const struct binding *binding, const struct value *value)
{
    return value_is_given(value) &&
           !(binding->feature->missing_count > 0 && value_is_scalar(value) &&
             scalar_is_missing(binding->feature, value_as_scalar(value)));
}

/* What the cells of one body share. */
struct cell_setting {
    struct reservation *reservation;
    struct list_reader *lists;
    struct refusal *refusal;
    int64_t received_us;
};

enum cell_outcome {
    CELL_REFUSED,
    CELL_ABSENT, /* nothing was added */
    CELL_GIVEN,
    CELL_PATCHED, /* given, with gaps filled from the default */
};

/* Adds the payload to `row`, a scratch buffer (room.h). */
enum cell_outcome cell_encode(const struct cell_setting *setting, const struct binding *binding,
                              const struct value *values, struct buffer *row);
/* Refuses a step for lacking the feature. */
bool cell_refuse_absent(const struct cell_setting *setting, const struct binding *binding,
                        const struct value *values);
