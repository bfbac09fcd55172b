/* What goes under _meta/<stream>: indexes, manifests and schemas.
 *
 * Each is a draft too, sealed at once and published with the files that it describes, so after any
 * crash it is there exactly once, as they are. */
#pragma once

#include "output/ledger.h"

/* Where new drafts are made. */
struct meta_place {
    struct ledger *ledger;
    const char *folder;
    struct file_writer *file_writer;
};

/* For an uncompressed draft that has just been sealed: `offset length` for each record. */
bool meta_add_index(struct meta_place place, const struct temp_file *temp_file,
                    struct error *error);
/* A line for each of the stream's sealed drafts, but for those under _incomplete. */
bool meta_add_manifest(struct meta_place place, const char *stream, const char *name,
                       struct error *error);
/* The first settings of a version to be published stay. */
bool meta_add_schema(struct meta_place place, const struct stream *stream, struct error *error);

/* Within output_dir. */
struct path meta_manifest_path(const char *stream, const char *name);
