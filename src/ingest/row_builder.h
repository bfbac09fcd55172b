/* The row loop: builds an event step by step, from the values of named fields.
 *
 * It serves every format whose fields hold text. It finds each feature's value, decides whether an
 * event without `_steps` is a step, and leaves the rest to event_rules.h.
 *
 * For each body, call row_builder_begin(). For each event, call either row_builder_take_event(), or
 * row_builder_take_head() and then row_builder_add_step() for each step. Then call
 * row_builder_finish(), whether those succeeded or not. After a failure the refusal says why. */
#pragma once

#include "ingest/batch.h"
#include "ingest/event_rules.h"

struct builder;

/* Adds the fields that it reads to `fields`. */
struct builder *row_builder_new(const struct stream *stream, struct fields *fields,
                                struct scratch *scratch);
void row_builder_free(struct builder *builder);

/* Fails if the request's key is bad. The arguments must last until the body ends. */
bool row_builder_begin(struct builder *builder, const struct decode_request *request,
                       struct list_reader *lists, struct refusal *refusal);

/* `values` has one value for each field. The builder fills in those that come from the request. */
bool row_builder_take_event(struct builder *builder, struct value *values);
bool row_builder_take_head(struct builder *builder, struct value *values);
bool row_builder_add_step(struct builder *builder, struct value *values);

/* Whether the stream's `skip` drops the event or step, which is then not to be taken. */
bool row_builder_skips(const struct builder *builder, struct value *values);

/* The key of an event that is skipped or rejected, or nothing if it cannot be read. `values` is
 * NULL if the event has none. The result lasts until the next call, or as long as the values. */
struct slice row_builder_find_key(struct builder *builder, struct value *values);

/* The event that is being built, for a format that adds audio to it. */
struct event *row_builder_event(struct builder *builder);
/* As event_rules_finish(). */
const struct checked_event *row_builder_finish(struct builder *builder, bool is_built,
                                               const struct unknown_fields *unknown);
