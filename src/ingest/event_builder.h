/* The builder: the values of an event's fields to a checked event, whatever format they came in.
 *
 * It holds the contract's rules for events: the key, context, when there is a step, defaults, ids
 * and what ends a session. For each body, call builder_begin(). Then, for
 * each event, call either builder_take_event(), or builder_take_head() and then builder_add_step()
 * for each step. If all succeed, builder_event() is the result; else the refusal says why. */
#pragma once

#include "codec/fields.h"
#include "entry/entry.h"
#include "ingest/decode.h"

struct builder;

/* Adds the fields that it reads to `fields`. */
struct builder *builder_new(const struct stream *stream, struct fields *fields,
                            struct scratch *scratch);
void builder_free(struct builder *builder);

/* Fails if the request's key is bad. The arguments must last until the body ends. */
bool builder_begin(struct builder *builder, const struct decode_request *request,
                   struct list_reader *lists, struct refusal *refusal);

/* `values` has one value for each field. The builder fills in those that come from the request. */
bool builder_take_event(struct builder *builder, struct value *values);
bool builder_take_head(struct builder *builder, struct value *values);
bool builder_add_step(struct builder *builder, struct value *values);

/* Both are valid until the next event. */
const struct event *builder_event(struct builder *builder);
/* For each step feature, how often the event took its default; NULL if it took none. */
const uint64_t *builder_defaulted(const struct builder *builder);
