/* A view: the declared features of one record, in a form that is the same whichever layout, schema
 * version or writer the record had.
 *
 * Reading checks kinds, shapes and the number of steps, and fills in defaults. It needs none of the
 * features that seqd adds. Context may be absent, as it is in other writers' records and under
 * _incomplete. No value is copied, and one view is reused for many records. */
#pragma once

#include "record/example.h"

/* The values of one feature. A context feature has one cell; a step feature, one for each step. */
struct cells {
    const struct feature *feature;
    bool is_step;
    char *lengths_name; /* of a step feature whose shape starts with -1; else NULL */

    bool is_present;
    bool is_defaulted;
    const struct values *items; /* the kind of one that has no values means nothing */
    size_t count;

    struct buffer made; /* the items, unless they are the example's own */
    struct values default_values;
    struct buffer default_pool;
};

/* Zero it, and then add the features. */
struct view {
    struct cells *features;
    size_t feature_count;
    size_t step_count;
};

/* The feature must outlive the view. */
void view_add_feature(struct view *view, const struct feature *feature, bool is_step);
void view_release(struct view *view);

/* The cells last as long as the example's values do. The message names the features at fault, but
 * not the record. */
bool view_read(struct view *view, const struct example *example, struct error *error);

/* The same for records that follow no stream's schema. Their feature lists may be absent or differ
 * in length, and an Example has no steps. */
bool view_read_loosely(struct view *view, const struct example *example, struct error *error);

/* Fails unless the record has one of the step features, even with no steps. view_read() asks this
 * only of a record that has no seqd_length. */
bool view_check_has_steps(const struct view *view, const struct example *example,
                          struct error *error);
