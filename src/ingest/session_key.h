/* Session keys: a value to the bytes that name its session. 42 and "42" give the same. */
#pragma once

#include "codec/value.h"

/* Room for an int64 in decimal. */
struct key_digits {
    char text[24];
};

/* Checks the value against the stream's key feature. `*key` points into the value's text, or into
 * `digits`. */
bool session_key_read(const struct feature *feature, const struct value *value,
                      struct key_digits *digits, struct slice *key, struct refusal *refusal);
