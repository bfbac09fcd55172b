/* Session keys: a value to the bytes that name its session. 42 and "42" give the same. */
#pragma once

#include "codec/value.h"
#include "schema/stream.h"
#include "util/text.h"

/* The slow path of session_key_read(). */
bool session_key_check(const struct feature *feature, const struct value *value,
                       struct number_text *digits, struct slice *key, struct refusal *refusal);

/* Checks the value against the stream's key feature. `*key` points into the value's text, or into
 * `digits`. After a refusal it holds nothing of use. */
ALWAYS_INLINE bool session_key_read(const struct feature *feature, const struct value *value,
                                    struct number_text *digits, struct slice *key,
                                    struct refusal *refusal)
{
    *key = value->text;
    return LIKELY(value->kind == VALUE_TEXT && value->text.size - 1 < STREAM_KEY_MAX &&
                  feature->type != FEATURE_INT64 && feature->missing_count == 0) ||
           session_key_check(feature, value, digits, key, refusal);
}
