/* Decoding a Batch of proto/ingest.proto: batch.h's contract, for Chunks in place of JSON events.
 *
 * A Chunk is one event, and obeys the same rules. Its Columns go by the names of features, so
 * `from` plays no part, except for `_received`. A decoder belongs to one thread. */
#pragma once

#include "ingest/decode.h"

struct proto_decoder;

/* The stream and the scratch must outlive the decoder. */
struct proto_decoder *proto_decoder_new(const struct stream *stream, struct scratch *scratch);
void proto_decoder_free(struct proto_decoder *decoder);

/* The request's body is a Batch that chunk_read_serial() has taken. `rejections` starts empty, and
 * gets the `rejected` field of the Reply, with every rejected Chunk, and `warnings`; like the
 * batch's buffers, it is paid for by the reservation. Unless it is DECODE_DONE, neither holds
 * anything.
 */
enum decode_status decode_proto(struct proto_decoder *decoder, const struct decode_request *request,
                                struct batch *batch, struct buffer *rejections,
                                struct error *error);
