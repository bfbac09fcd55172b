/* Paths over TCP. A Column holds a feature's own values, so no path is followed into one.
 *
 * A sender who expects otherwise would get the feature's default in silence. So a Chunk is refused
 * if it has the Column in which a path with brackets starts, and none for what the path names. */
#pragma once

#include "codec/proto/chunk.h"
#include "codec/value.h"
#include "schema/stream.h"

struct proto_paths {
    struct proto_path *items;
    size_t count; /* 0 for most streams */
};

void proto_paths_init(struct proto_paths *paths, const struct stream *stream);
void proto_paths_release(struct proto_paths *paths);

/* The feature that is read from just this path, or NULL. A Column may have that name too. */
const struct feature *proto_paths_find(const struct proto_paths *paths, struct slice name);
bool proto_paths_check(const struct proto_paths *paths, const struct chunk *chunk,
                       struct refusal *refusal);
