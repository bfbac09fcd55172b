/* A change: replaces or removes one published file, together with the files that describe it.
 *
 * No file system renames several files at once, so the new forms are first staged, as
 * <output_dir>/_tmp/erase/<step>, and a journal beside them says where each belongs. All writing is
 * over by then, so a full disk stops a change before anyone can see it.
 *
 * Step 0 is the published file itself, and its rename is the point of commitment. A file that is to
 * be removed is renamed to `removed` in that folder, so that the folder alone tells whether step 0
 * happened, even if the user has moved files away since. Recovery drops a change whose step 0 did
 * not happen, and does the remaining renames of any other. A description that has been moved away
 * meanwhile is not put back.
 *
 * The caller holds the erase lock. Paths are within output_dir. */
#pragma once

#include "util/files.h"

/* The file, its index, its manifest, its day's sum, and its marker. */
#define CHANGE_STEPS_MAX 5

/* These are stored in the journal. */
enum change_action {
    CHANGE_REPLACE, /* if the target is there */
    CHANGE_REMOVE,
    CHANGE_PUT, /* whether or not it is there */
};

/* Starts zeroed but for `output_dir`. */
struct change {
    const char *output_dir;
    size_t count;
    struct change_step {
        enum change_action action;
        struct path target;
    } steps[CHANGE_STEPS_MAX];
};

/* Whether an erase was cut short in the middle of a change. */
bool change_is_pending(const char *output_dir, bool *is_pending, struct error *error);
/* Finishes or drops that change, and leaves the folder empty. Call it before the first change, and
 * after one that was not committed. */
bool change_recover(const char *output_dir, struct error *error);

/* Adds a step. Returns the path at which the caller must write and sync the new content. */
struct path change_add(struct change *change, enum change_action action, const char *target);
/* Adds a step that replaces the target with these bytes. */
bool change_add_content(struct change *change, const char *target, struct slice content,
                        struct error *error);
bool change_commit(const struct change *change, struct error *error);

/* Creates a file that is to replace `original`, and gives it the same permissions. */
bool change_create_like(struct file *file, const char *path, const char *original,
                        struct error *error);
