/* `--name-fields`: takes context from a file's stem, by a pattern. Pure.
 *
 * A pattern such as {label}_{speaker}_{take} is placeholders with fixed text between them. Each
 * placeholder takes at least one byte, up to the next place where that text stands; the last takes
 * all that is left. */
#pragma once

#include "schema/stream.h"
#include "util/error.h"

/* A placeholder that names no context feature only skips text, but at least one must name one. */
bool name_fields_check(const char *pattern, const struct stream *stream, struct error *error);
/* Adds a JSON event with the context that `stem` gives. The pattern has been checked. */
bool name_fields_add_event(struct buffer *to, struct slice stem, const char *pattern,
                           const struct stream *stream, struct error *error);
