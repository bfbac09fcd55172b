/* Finds the files that the operands of `import` or `infer` stand for.
 *
 * An operand is a file, a pipe, a folder or `-`. A folder is searched as record/paths.h describes,
 * except that dot-files are skipped: editors and file managers leave them beside the data. */
#pragma once

#include <sys/stat.h>

#include "util/files.h"

/* stat() for a path that may be `-`. */
bool input_paths_stat(const char *path, struct stat *status, struct error *error);

/* Adds the operand, or the files under it. A folder without files is an error. */
bool input_paths_add(struct names *paths, char *const *operand, struct error *error);
/* The same for a replay. A folder may be empty, and `_raw` or `rejected` stands for the stream's
 * own folder in it. */
bool input_paths_add_lines(struct names *paths, char *operand, const char *stream,
                           struct error *error);
/* Keeps only the first mention of each file. Shell patterns and folders overlap easily, and a
 * file's rows must not count twice. A link with another stem is kept, since it may be another
 * session. */
bool input_paths_drop_repeats(struct names *paths, struct error *error);
