/* The rows that --skip-bad leaves out, as NDJSON. They wait in a scratch file until the import is
 * about to publish, so that a failed import leaves none behind. */
#pragma once

#include "tools/input/scratch_file.h"

/* Starts zeroed but for `scratch_folder`. */
struct bad_rows {
    const char *scratch_folder;
    struct file file;
    uint64_t size;
};

void bad_rows_release(struct bad_rows *bad_rows);

/* Adds a batch's `rejected_lines`, each with the name of its file. */
bool bad_rows_add(struct bad_rows *bad_rows, struct slice name, struct slice lines,
                  struct error *error);
/* Writes them all to `path`, in place of what an earlier run of this import left. */
bool bad_rows_save(const struct bad_rows *bad_rows, const char *path, struct error *error);
