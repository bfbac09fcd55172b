/* Endings: whether an event ends its session, by `_end` or by the stream's `close.when`.
 *
 * A rule that names a feature compares payloads, so it means the value as stored, however the
 * sender spelled it. A rule that names any other field compares what was sent. */
#pragma once

#include "codec/fields.h"
#include "schema/stream.h"

#define ENDINGS_FIELD "_end"

struct field_rule {
    const struct end_rule *rule;
    struct source source;
};

struct endings {
    struct source end;
    struct field_rule *rules;
    size_t rule_count;
};

void endings_init(struct endings *endings, const struct stream *stream, struct fields *fields);
void endings_release(struct endings *endings);

/* Sets `*ends` if a given `_end` is true, and refuses one that is not true or false. */
bool endings_read_flag(const struct value *flag, bool *ends, struct refusal *refusal);
bool endings_match_fields(const struct endings *endings, const struct value *values);

/* The payloads of `feature` that end a session, each after its size. The caller frees them. */
struct buffer endings_list_payloads(const struct stream *stream, const struct feature *feature);
bool endings_match_payload(const struct buffer *payloads, struct slice payload);
