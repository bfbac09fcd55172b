/* An import's own folder, <output_dir>/_tmp/import-<random>, for unfinished output files and
 * scratch files.
 *
 * The folder is locked while in use. One that is not locked was left by a crash, and the next
 * import removes it. */
#pragma once

#include "util/files.h"

struct workspace {
    char writer[32]; /* the folder's name */
    struct file folder;
};

bool workspace_open(struct workspace *workspace, const char *output_dir, struct error *error);
/* Removes the folder and all in it. Harmless after a failed open. */
void workspace_close(struct workspace *workspace);
