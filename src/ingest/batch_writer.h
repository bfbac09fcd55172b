/* The tally: enters each event of a body in its batch, as accepted, perhaps with a warning, or as
 * rejected.
 *
 * Rejected events are kept as lines, up to the body's size and a little more: a body of tiny bad
 * events would otherwise grow a hundredfold. A line that the claim cannot pay for is left out too,
 * since bad events must not cost the good ones beside them. */
#pragma once

#include "entry/entry.h"
#include "ingest/decode.h"
#include "ingest/unknown_fields.h"

struct batch_writer {
    const struct stream *stream;
    uint64_t *defaulted;
    const struct decode_request *request;
    struct batch *batch;
    bool keeps_lines;
    uint64_t line; /* of the current event, for a format that sets it */
};

void batch_writer_init(struct batch_writer *writer, const struct stream *stream);
void batch_writer_release(struct batch_writer *writer);

/* Starts an empty batch. */
void batch_writer_begin(struct batch_writer *writer, const struct decode_request *request,
                        struct batch *batch);
/* Both fail if the claim is refused. `defaulted` is a count for each step feature, or NULL. */
bool batch_writer_accept(struct batch_writer *writer, const struct event *event,
                         const uint64_t *defaulted, const struct unknown_fields *unknown);
bool batch_writer_reject(struct batch_writer *writer, const struct refusal *refusal,
                         struct slice raw);
/* Warns of the event that is accepted next. */
void batch_writer_warn(struct batch_writer *writer, enum warning_reason reason, struct slice field,
                       const char *message);
/* Empties the batch again, and gives back what was paid for it. */
void batch_writer_discard(struct batch_writer *writer);
