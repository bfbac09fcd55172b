/* Identity: the ids by which the sessions will recognise a retry, of an event or of a request.
 *
 * If `dedupe_by` names a feature, an id is made from its payload, so it means the value as stored,
 * however the sender spelled it. If it names any other field, it is made from the text. Ids are
 * stored, so none of this may change. */
#pragma once

#include "entry/entry.h"
#include "ingest/cell.h"
#include "ingest/decode.h"

struct identity {
    const char *name;       /* `dedupe_by`, or NULL */
    struct binding binding; /* if it is a feature */
    struct source source;   /* if it is not */
    bool is_step_feature;
    struct buffer *payload; /* in the scratch, as is `ids` */

    /* Of the current event. */
    struct buffer *ids;
    bool is_by_step;
    bool has_any;
};

void identity_init(struct identity *identity, const struct stream *stream, struct fields *fields,
                   struct scratch *scratch);
void identity_release(struct identity *identity);

/* Whether `source` is where a step's id is read from. */
bool identity_reads(const struct identity *identity, struct source source);

/* These are for a stream that has `dedupe_by`. For each event, call the first; then, while
 * `is_by_step`, the second for each of its `_steps`; then the third. */
bool identity_take_event(struct identity *identity, const struct cell_setting *setting,
                         struct slice key, const struct value *values);
bool identity_take_step(struct identity *identity, const struct cell_setting *setting,
                        struct slice key, const struct value *values);
void identity_fill(const struct identity *identity, struct event *event);

/* Whether a scalar's payload is one that senders write for "no id". */
bool identity_is_blank(enum feature_type type, struct slice payload);

/* For a request that has an `idempotency_key`. */
struct id identity_of_request(const struct decode_request *request);
