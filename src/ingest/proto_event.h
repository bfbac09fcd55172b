/* A Chunk to a checked event: what builder.h is for formats that have fields and text.
 *
 * Each Column is checked by itself first, which gives the size of the steps. They are then written
 * once, in their place in the entry; floats that need no change go there straight from the frame.
 */
#pragma once

#include "codec/proto/batch.h"
#include "codec/scratch.h"
#include "entry/entry.h"
#include "ingest/cell.h"
#include "ingest/unknown_fields.h"

struct chunk_event {
    struct event event;        /* its steps have a size, but no data yet */
    const uint64_t *defaulted; /* for each step feature */
    struct unknown_fields unknown;
};

struct proto_builder;

struct proto_builder *proto_builder_new(const struct stream *stream, struct scratch *scratch);
void proto_builder_free(struct proto_builder *builder);

/* The result is valid until the next call. If it is NULL, the setting's refusal says why. */
const struct chunk_event *proto_builder_take(struct proto_builder *builder,
                                             const struct cell_setting *setting,
                                             const struct chunk *chunk);
/* Writes that event's steps. */
void proto_builder_put_steps(struct proto_builder *builder, uint8_t *to);
