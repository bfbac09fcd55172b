/* A temporary file that has no name, and so never outlasts the process. */
#pragma once

#include "util/files.h"

/* No other process may use the folder. */
static inline bool scratch_file_open(struct file *file, const char *folder, struct error *error)
{
    struct path path = path_format("%s/scratch", folder);
    return file_open(file, path.text, DISK_CREATE, error) && file_remove(path.text, error);
}
