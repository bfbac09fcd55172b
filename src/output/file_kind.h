/* The kinds of published file that manifests list, and where each kind is kept. */
#pragma once

#include <assert.h>

#include "util/slice.h"

#define SERVED_FOLDER "_served"
#define ARCHIVE_FOLDER "_raw"

enum file_kind {
    FILE_RECORDS,
    FILE_SERVED, /* the snapshots of live sessions */
    FILE_ARCHIVE,
    FILE_UNLISTED, /* under _incomplete, _meta or any other folder */
};

/* A day's marker counts the kinds before this one. */
#define COUNTED_KINDS FILE_ARCHIVE

struct file_folders {
    const char *prefix;    /* what comes before <stream>/ in a file's path */
    const char *manifests; /* under _meta/<stream> */
};

/* Not for FILE_UNLISTED. */
static inline struct file_folders file_kind_folders(enum file_kind kind)
{
    static const struct file_folders folders[FILE_UNLISTED] = {
        [FILE_RECORDS] = {"", "manifest"},
        [FILE_SERVED] = {SERVED_FOLDER "/", "served_manifest"},
        [FILE_ARCHIVE] = {ARCHIVE_FOLDER "/", "raw_manifest"},
    };
    assert(kind < FILE_UNLISTED);
    return folders[kind];
}

/* `path` is within output_dir. */
static inline enum file_kind file_kind_of(const char *path)
{
    for (enum file_kind kind = FILE_RECORDS + 1; kind < FILE_UNLISTED; kind++)
        if (slice_starts_with(slice_of_text(path), file_kind_folders(kind).prefix))
            return kind;
    return path[0] && path[0] != '_' ? FILE_RECORDS : FILE_UNLISTED;
}
