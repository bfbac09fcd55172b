/* A conversion: the records of some files, rewritten into one file.
 *
 * The file is compressed as its name says (.gz, .zst). It is written under a name that starts with
 * `_`, which readers of folders skip, and appears whole or not at all. */
#pragma once

#include "tools/migrate/rewriter.h"

/* Refuses a path that is one of the inputs, by any name, or is not a plain file. */
bool conversion_check_target(const char *path, const struct names *inputs, struct error *error);

/* Replaces `path`. Inputs without any record are an error. */
bool conversion_run(struct rewriter *rewriter, const struct names *inputs, const char *path,
                    uint64_t *record_count, struct error *error);
