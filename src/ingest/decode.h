/* The decoder for JSON bodies, for CSV bodies that arrive whole, and for audio (decode_audio.h).
 * batch.h has the contract.
 *
 * It holds the lookup tables for one stream, and belongs to one thread. */
#pragma once

#include "ingest/batch_writer.h"
#include "ingest/json_steps.h"

/* The fields are private to src/ingest. */
struct decoder {
    const struct stream *stream;
    struct scratch *scratch;
    struct fields fields;
    struct source steps_at;
    struct source end;
    struct value *values;
    struct json_reader reader;
    struct json_steps steps;
    size_t skipped_steps; /* of the current event */
    struct builder *builder;
    struct batch_writer writer;
    struct sent_event sent; /* the current JSON event, if it is accepted or skipped */
    struct refusal refusal;
    const uint8_t *counted; /* how far into the body `writer.line` has been counted */
};

/* The stream and the scratch must outlive the decoder. */
struct decoder *decoder_new(const struct stream *stream, struct scratch *scratch);
void decoder_free(struct decoder *decoder);
/* A generous estimate of the memory that one decoder of any kind takes for the stream. */
size_t decoder_memory_bytes(const struct stream *stream);

/* Reads one JSON object, an array of them, or NDJSON. Unless it is DECODE_DONE, the batch holds
 * nothing. */
enum decode_status decode_json(struct decoder *decoder, const struct decode_request *request,
                               struct batch *batch, struct error *error);
/* Likewise for one whole body of CSV (decode_csv.h). A message about a line starts with its number.
 */
enum decode_status decode_csv(struct decoder *decoder, const struct decode_request *request,
                              struct batch *batch, struct error *error);
