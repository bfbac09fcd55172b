/* Loading: files of any format that `seqd infer` reads, told by their content, into the sample. */
#pragma once

#include "tools/infer/sample.h"

/* The files share this much memory, and what does not fit is left unread. */
#define LOAD_MAX_BYTES (256 * MIB)

/* A path is a file, a folder, or `-`. The error names file and line. */
bool load_paths(struct sample *sample, char *const *paths, size_t count, struct error *error);
