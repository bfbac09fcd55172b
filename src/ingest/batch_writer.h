/* The batch writer enters each event of a body in its batch: as accepted, perhaps with a warning,
 * as skipped, or as rejected. Every decoder has one.
 *
 * Rejected events are kept as lines of JSON, up to the body's size and a little more, because a
 * body of tiny bad events would otherwise grow a hundredfold. A line that the reservation cannot
 * pay for is left out too, so that bad events never cause the good ones beside them to fail. An
 * event that is over its rate is never kept, or a bot could fill the disk that way instead. */
#pragma once

#include "ingest/batch.h"
#include "ingest/event_rules.h"
#include "ingest/sent_event.h"

struct batch_writer {
    const struct stream *stream;
    uint64_t *defaulted;
    const struct decode_request *request;
    struct batch *batch;
    bool keeps_lines;
    bool archives;
    bool has_lines; /* it archives, or its event is read from a line */
    uint64_t line;  /* of the current event, for a format that sets it */

    /* The rest is private. */
    struct line_members members;
    struct line_writer line_writer;
    bool has_id;
    struct id id; /* of a request with an Idempotency-Key, once it has been needed */
};

void batch_writer_init(struct batch_writer *writer, const struct stream *stream);
void batch_writer_release(struct batch_writer *writer);

/* Starts an empty batch. */
void batch_writer_begin(struct batch_writer *writer, const struct decode_request *request,
                        struct batch *batch);
/* Reserves so much for the entry ahead, if the body is small and memory allows. */
void batch_writer_expect(struct batch_writer *writer, size_t entry_bytes);

/* The slow path of batch_writer_admit(). */
bool batch_writer_charge(struct batch_writer *writer, const struct event *event,
                         struct refusal *refusal);

/* The last check of an event, which applies the stream's `rate`. Returns `checked`, which must then
 * be accepted; or NULL if that is NULL or is refused. */
static inline const struct checked_event *batch_writer_admit(struct batch_writer *writer,
                                                             const struct checked_event *checked,
                                                             struct refusal *refusal)
{
    if (checked && writer->request->rate_limit &&
        !batch_writer_charge(writer, &checked->event, refusal))
        return NULL;
    return checked;
}

/* These fail only for lack of memory, which includes a refusal that says so. The first two
 * look at `sent` only if the writer `has_lines`. */
bool batch_writer_accept(struct batch_writer *writer, const struct checked_event *checked,
                         const struct sent_event *sent);
bool batch_writer_skip(struct batch_writer *writer, const struct sent_event *sent);
bool batch_writer_reject(struct batch_writer *writer, const struct refusal *refusal,
                         const struct sent_event *sent);
/* Ends the body, and gives back the scratch space that was paid for. Unless the status is
 * DECODE_DONE, it also empties the batch, gives back its memory and refunds its events. */
void batch_writer_end(struct batch_writer *writer, struct scratch *scratch,
                      enum decode_status status);
