/* The column loop: builds an event feature by feature, from the Columns of a TCP Chunk.
 *
 * It matches Columns with features by name, and leaves the rest to event_rules.h. Each Column is
 * checked by itself first, which gives the size of the steps. They are then written once, straight
 * into the entry (proto_column.h). */
#pragma once

#include "codec/proto/chunk.h"
#include "ingest/event_rules.h"
#include "ingest/proto_skip.h"

struct proto_builder;

struct proto_builder *proto_builder_new(const struct stream *stream, struct scratch *scratch);
void proto_builder_free(struct proto_builder *builder);

/* The result is valid until the next call, and its steps have a size but no data. If it is NULL,
 * the setting's refusal says why. */
const struct checked_event *proto_builder_take(struct proto_builder *builder,
                                               const struct cell_setting *setting,
                                               const struct chunk *chunk,
                                               const struct step_mask *mask);
/* As row_builder_find_key(). */
struct slice proto_builder_find_key(struct proto_builder *builder, const struct chunk *chunk);
/* Writes that event's steps. */
void proto_builder_put_steps(struct proto_builder *builder, uint8_t *to);
