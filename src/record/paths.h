/* Paths: the record files that a command's PATH operands stand for.
 *
 * A folder is searched recursively in bytewise order, following links and skipping names that start
 * with `_`, and Hadoop's `.*.crc`. An operand itself is never skipped, so `_incomplete` can be read
 * by naming it. */
#pragma once

#include "util/files.h"

/* The caller frees `files` with names_free(). On failure it is empty. */
bool paths_find(char *const *operands, size_t operand_count, struct names *files,
                struct error *error);
