/* Rows that are set aside. They wait in a scratch file, so that a failed import leaves none. */
#pragma once

#include "tools/input/scratch_file.h"

/* Starts zeroed but for `scratch_folder`. */
struct aside {
    const char *scratch_folder;
    struct file file;
    uint64_t size;
};

void aside_release(struct aside *aside);

/* Adds a batch's `rejected_lines`, each with the name of its file. */
bool aside_add(struct aside *aside, const char *name, struct slice lines, struct error *error);
/* Writes them all to `path`, in place of what an earlier run of this import left. */
bool aside_save(const struct aside *aside, const char *path, struct error *error);
