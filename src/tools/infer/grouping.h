/* Finds the sample's session key, and which rows belong to each session. Unless the user names the
 * key, it is the field with the likeliest name among those that every event has, unless it holds a
 * placeholder and another name will do. Pure. */
#pragma once

#include "tools/infer/sample.h"

struct grouping {
    const struct sample_field *key; /* NULL if each file, or each record, is a session */
    uint32_t *session_of;           /* by row, from 0; the caller frees it */
    uint32_t count;
    bool is_integer; /* some keys are written like 17.0, so only an int64 joins them */
    /* A field that is named like a key, but that looks wrong for one. It may be `key` itself. */
    const struct sample_field *doubted; /* or NULL */
    const char *doubt;
};

/* `wanted` is the key's field, or NULL to guess it. Fails only if it cannot be the key. */
bool grouping_find(struct grouping *grouping, const struct sample *sample, const char *wanted,
                   struct error *error);
