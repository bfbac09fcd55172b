/* End rules: whether a value ends its session, by `_end` or by the stream's `close.when`.
 *
 * A rule that names a feature compares payloads, so it means the value as stored, however the
 * sender spelled it. A rule that names any other field compares what was sent. */
#pragma once

#include "codec/fields.h"
#include "schema/stream.h"

#define END_RULES_FIELD "_end"

/* Sets `*ends` if a given `_end` is true, and refuses one that is not true or false. */
bool end_rules_read_flag(const struct value *flag, bool *ends, struct refusal *refusal);

bool end_rules_match_value(const struct match_rule *rule, const struct value *value);

/* The payloads of `feature` that end a session, each after its size. The caller frees them. */
struct buffer end_rules_list_payloads(const struct stream *stream, const struct feature *feature);
bool end_rules_match_payload(const struct buffer *payloads, struct slice payload);
