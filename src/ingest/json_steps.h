/* Many steps in one JSON event: the field that `steps_at` names, as a list of objects or as an
 * object of columns. Either way the builder gets one step's values at a time. */
#pragma once

#include "codec/json/reader.h"
#include "ingest/row_builder.h"

struct json_steps {
    const char *name; /* of the field */
    struct json_reader *reader;
    struct builder *builder;
    /* Working space, each with one value for each field. */
    struct value *step;
    struct value *columns;
    size_t *skipped_count; /* counts the steps that `skip` drops; NULL if the stream has none */
    bool only_skips;       /* stops at the first step that is not skipped, and adds nothing */
};

/* Adds each step of `list` to the builder's event. If not, the reader's refusal says why. */
bool json_steps_add(const struct json_steps *steps, const struct value *list);
/* Whether `list` has steps, and the stream's `skip` drops them all. */
bool json_steps_are_skipped(const struct json_steps *steps, const struct value *list);
