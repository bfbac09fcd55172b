/* The workspace: an import's own folder, <output_dir>/_tmp/import-<random>.
 *
 * It holds the output's drafts, and scratch files, which have no name and so never outlast the
 * process. The folder is locked while in use; the next import removes one that is not, which a
 * crash has left. */
#pragma once

#include "util/files.h"

struct workspace {
    char writer[32]; /* the folder's name */
    struct file folder;
};

bool workspace_open(struct workspace *workspace, const char *output_dir, struct error *error);
/* Removes the folder and all in it. Harmless after a failed open. */
void workspace_close(struct workspace *workspace);
