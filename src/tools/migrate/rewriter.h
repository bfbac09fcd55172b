/* The rewriter: any writer's record to canonical bytes in a chosen layout.
 *
 * Declared features come from a sheet, so defaults are filled in. It adds what the stream and the
 * record settle: seqd_length and the shapes. Every other feature is carried over, seqd's own too,
 * and none is made up. A record of seqd's thus becomes what the encoder would have written in the
 * other layout. One thread at a time. */
#pragma once

#include "record/example.h"
#include "schema/stream.h"
#include "util/files.h"

struct rewriter;

/* The stream must outlive the rewriter. */
struct rewriter *rewriter_new(const struct stream *stream, bool to_flat);
void rewriter_free(struct rewriter *rewriter);

/* Adds the message to `to`, without TFRecord framing. An error does not name the record. */
bool rewriter_add(struct rewriter *rewriter, const struct example *example, struct buffer *to,
                  struct error *error);

/* What the user should know of the records so far, each said once. */
const struct names *rewriter_notes(const struct rewriter *rewriter);
