/* One entry of `context` or `steps`, to a feature. */
#pragma once

#include "config/node.h"
#include "schema/feature.h"

/* The node's key is the name. The caller releases the feature, after a failure too. */
bool feature_read(struct feature *feature, struct node *node, bool is_step, struct error *error);

/* A scalar string that is read from the field of its own name. */
struct feature feature_named(const char *name);
