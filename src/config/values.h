/* A feature's values in the config: defaults, bounds and the values of `when`.
 *
 * They take what events take (schema/scalar.h), and also YAML's .nan and .inf, and 0 for a
 * timestamp. The feature's type, shape and unit must already be read. */
#pragma once

#include "config/node.h"
#include "schema/feature.h"

/* Checks one value against the feature's type and bounds, and adds it to `payload`. */
bool value_encode(const struct feature *feature, const struct node *node, struct buffer *payload,
                  struct error *error);
/* The same for a value of the feature's whole shape: nested, flat, or one for all. */
bool value_encode_shaped(const struct feature *feature, const struct node *node,
                         struct buffer *payload, struct error *error);

/* As keys_copy_values(), but spells the values as an event would: NaN for .nan. If `feature` is
 * NULL they stay as they were written. */
bool values_copy(const struct feature *feature, const struct node *node, char ***texts,
                 size_t *count, struct error *error);

/* A finite number in the terms of a numeric or timestamp feature. */
bool value_to_bound(const struct feature *feature, const struct node *node, struct bound *bound,
                    struct error *error);
