/* Skip rules: whether the stream's `skip` drops an event before any check.
 *
 * A rule names the key, a scalar feature, or else a field. It compares what was sent, so it can
 * list a value that the feature would reject; a default matches nothing. Where an event has several
 * steps, each is judged as if it had come alone, and an event with none left is skipped whole, with
 * its context and `_end`. This file serves the formats whose fields hold text, and proto_skip.h
 * serves Chunks. */
#pragma once

#include "codec/fields.h"
#include "schema/stream.h"

/* `feature` is the one that the rule names, or NULL. */
bool skip_rule_matches(const struct match_rule *rule, const struct feature *feature,
                       const struct value *value);

/* A stream's rules, bound to the fields that they read. */
struct skip_rules {
    struct skip_binding *items;
    size_t count;
};

void skip_rules_bind(struct skip_rules *rules, const struct stream *stream, struct fields *fields);
void skip_rules_release(struct skip_rules *rules);
/* `values` has one value for each field, of an event or of one step. */
bool skip_rules_match(const struct skip_rules *rules, const struct value *values);
