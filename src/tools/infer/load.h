/* Loads the files that `seqd infer` is given into the sample. They are either all events, which
 * tools/input reads as it does for `import`, or all records. */
#pragma once

#include "tools/infer/sample.h"

/* The files get equal parts of this much memory, and what does not fit is left unread. */
#define LOAD_MAX_BYTES (256 * MIB)

/* A path is a file, a folder, or `-`. The error names file and line. */
bool load_paths(struct sample *sample, char *const *paths, size_t count, struct error *error);
