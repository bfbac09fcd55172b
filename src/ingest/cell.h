/* Cells: the values of an event's fields to one feature's payload.
 *
 * This checks shapes, gathers a feature from several fields, and applies `missing`. A gap within a
 * vector of fixed shape is filled with the default's value at the same index. A value that is
 * absent as a whole is left to event_rules.h, since context and steps treat that differently. A
 * held feature's vector that is all gaps is absent too, so that it does not undo the held value. */
#pragma once

#include "codec/fast_scalar.h"
#include "codec/fields.h"
#include "codec/scratch.h"
#include "ingest/lost_digits.h"

/* A feature, bound to the fields that it reads. */
struct binding {
    const struct feature *feature;
    struct source *sources; /* one for each of `from` */
    struct fast_scalar fast;
    enum float_role role;
};

void binding_init(struct binding *binding, const struct feature *feature, struct fields *fields,
                  unsigned uses);
void binding_release(struct binding *binding);
/* Keeps the values that may draw a warning in this role off the fast path. */
void binding_set_role(struct binding *binding, enum float_role role);

/* Whether a value is neither absent, null nor one of the feature's `missing`. */
static inline bool cell_is_present(const struct feature *feature, const struct value *value)
{
    return value_is_given(value) && !(feature->missing_count > 0 && value_is_scalar(value) &&
                                      scalar_is_missing(feature, value_as_scalar(value)));
}

/* The index of the first of the binding's fields that is present, or SIZE_MAX. Empty text gives way
 * to a later field, as an empty cell of CSV does. */
size_t cell_find_present(const struct binding *binding, const struct value *values);

/* What the cells of one body share. */
struct cell_setting {
    struct reservation *reservation;
    struct list_reader *lists;
    struct refusal *refusal;
    int64_t received_us;
    struct value_warning *warning; /* of the current event */
};

enum cell_outcome {
    CELL_REFUSED,
    CELL_ABSENT, /* whatever was added is to be dropped */
    CELL_GIVEN,
    CELL_PATCHED, /* given, with gaps filled from the default */
};

/* Makes room in a buffer of the scratch, or refuses for lack of memory. */
static inline bool cell_make_room(const struct cell_setting *setting, struct buffer *row,
                                  size_t more)
{
    return scratch_make_room(setting->reservation, row, more) ||
           refuse_for_memory(setting->refusal);
}

/* A payload that is being added to the end of `row`. */
struct cell {
    const struct cell_setting *setting;
    const struct feature *feature;
    struct buffer *row;
    const char *field;             /* the one that a refusal blames */
    const struct binding *binding; /* only cell_encode() sets and uses it */
    size_t count;                  /* of the values so far; the caller counts them */
    size_t gap_count;
    size_t default_index; /* a position in the default, which only moves forward */
    size_t default_offset;
};

/* Adds a value that is present. */
bool cell_add_scalar(struct cell *cell, const struct value *value);

static inline bool cell_can_fill_gaps(const struct feature *feature)
{
    return feature->has_default && !feature->is_ragged;
}

/* Adds the default's value in place of one that is not present. */
bool cell_fill_gap(struct cell *cell);

static inline bool cell_is_blank_held(const struct cell *cell)
{
    return cell->feature->is_held && cell->gap_count > 0 && cell->gap_count >= cell->count;
}

/* Adds a whole payload to `row`, from the values of the binding's fields. */
enum cell_outcome cell_encode(const struct cell_setting *setting, const struct binding *binding,
                              const struct value *values, struct buffer *row);
/* Refuses a step for lacking the feature. */
bool cell_refuse_absent(const struct cell_setting *setting, const struct binding *binding,
                        const struct value *values);
