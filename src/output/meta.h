/* The files under _meta/<stream>: indexes, manifests, schemas and the days' markers.
 *
 * Each is written as a temp file, sealed at once, and published by the same commit as the files
 * that it describes. So after any crash it is there exactly once, as they are. */
#pragma once

#include "output/ledger.h"
#include "output/marker.h"

/* Where new temp files are made. */
struct meta_target {
    struct ledger *ledger;
    const char *folder;
    struct file_writer *file_writer;
};

/* For an uncompressed temp file that has just been sealed: `offset length` for each record. */
bool meta_add_index(struct meta_target target, const struct temp_file *temp, struct error *error);
/* A line for each of the stream's sealed temp files of this kind. */
bool meta_add_manifest(struct meta_target target, enum file_kind kind, const char *stream,
                       const char *name, struct error *error);
bool meta_add_marker(struct meta_target target, struct day_place place, const struct marker *marker,
                     struct error *error);
/* The stream's config. If that version has been published before, the earlier file stays. */
bool meta_add_schema(struct meta_target target, const struct stream *stream, struct error *error);

/* The path within output_dir. */
struct path meta_manifest_path(enum file_kind kind, const char *stream, const char *name);
