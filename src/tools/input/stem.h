/* Stems: what a file's name says. Pure.
 *
 * A pattern such as {label}_{speaker}_{take} is names in braces with fixed text between them. Each
 * name takes at least one byte, up to the next place where that text stands; the last name takes
 * all that is left. */
#pragma once

#include "schema/stream.h"
#include "util/error.h"

/* The name without its folders, without .gz or .zst, and then without its extension. */
struct slice stem_of_path(const char *path);
/* Whether that extension, dot included, is this one in either case. */
bool stem_has_extension(const char *path, const char *extension);

/* A name that is no context feature only skips a piece, but at least one must be. */
bool stem_check_pattern(const char *pattern, const struct stream *stream, struct error *error);
/* Adds a JSON event with the context that `stem` gives. The pattern has been checked. */
bool stem_add_event(struct buffer *to, struct slice stem, const char *pattern,
                    const struct stream *stream, struct error *error);
