/* Session keys: a value to the bytes that name its session. 42 and "42" give the same. */
#pragma once

#include "codec/value.h"
#include "util/text.h"

/* Checks the value against the stream's key feature. `*key` points into the value's text, or into
 * `digits`. */
bool session_key_read(const struct feature *feature, const struct value *value,
                      struct number_text *digits, struct slice *key, struct refusal *refusal);
