/* Printing: an example as one line of JSON, spaced as Python's json module writes it. Pure. */
#pragma once

#include "record/example.h"
#include "util/text.h"

/* {"context": {"label": [1]}, "feature_lists": {"token_ids": [[12], [51]]}}, or {"features": ...}.
 * Bytes that are not UTF-8 become {"base64": "..."}. No newline is added. */
void print_example(struct buffer *to, const struct example *example);
/* Adds one bytes value in that way. */
void print_bytes(struct buffer *to, struct slice bytes, enum quote_style style);
