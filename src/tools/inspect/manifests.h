/* Manifests: what a file of records, of snapshots or of the archive held when it was published.
 *
 * They are found from the file's own path, in the nearest folder above it that has
 * _meta/<stream> with manifests of that file's kind. Only one stream's manifests are
 * in memory at a time, so look files up in the order of their paths. */
#pragma once

#include "output/file_kind.h"
#include "util/files.h"
#include "util/intern_table.h"

struct listing {
    uint64_t records; /* or events, in the archive, which has no steps and no schema version */
    uint64_t steps;
    uint64_t bytes;
    uint64_t crc32c;
    uint64_t schema_version;
    size_t manifest; /* which of the manifests' `names` lists it */
};

/* Told of each manifest, or line of one, that cannot be read. The others still count. */
typedef void manifests_complaint(void *context, const struct error *error);

struct manifests {
    manifests_complaint *complain; /* set these two, and zero the rest */
    void *context;
    struct path folder;
    enum file_kind kind;
    struct names names;           /* in that folder */
    struct intern_table listings; /* by the file's path within output_dir */
};

/* The next lookup reads them afresh. */
void manifests_release(struct manifests *manifests);

/* NULL if the file is not listed; `*has_manifests` then says whether its stream has any. The
 * listing lasts until the next call. */
const struct listing *manifests_find(struct manifests *manifests, const char *path,
                                     bool *has_manifests);
