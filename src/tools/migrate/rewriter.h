/* The rewriter: turns any writer's record into canonical bytes in a chosen layout.
 *
 * Declared features come from a normalized record, so defaults are filled in. The rewriter adds
 * what follows from the stream and the record: seqd_length and the shapes. Every other feature is
 * copied, seqd's own too, and none is made up. A record that seqd wrote thus becomes what the
 * encoder would have written in the other layout. One thread at a time. */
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
