/* The stem and the extension of a file's name. Both ignore a final .gz or .zst, so `in/a.csv.gz`
 * has the stem `a` and the extension `.csv`. Pure. */
#pragma once

#include "util/slice.h"

struct slice file_name_stem(const char *path);
/* `extension` includes the dot. Case is ignored. */
bool file_name_has_extension(const char *path, const char *extension);
