/* Edits one file's line in the text of a manifest. Other lines, and members of that line which an
 * erase does not affect, stay as they are. Pure. */
#pragma once

#include "tools/erase/rewrite.h"

/* The line that lists `file`, with its line break. Empty if there is none. */
struct slice manifest_find_line(struct slice text, const char *file);
/* False if the line has no `first_time` and `last_time`. */
bool manifest_read_times(struct slice line, struct time_range *times);
/* Adds the line as it is after the rewrite. */
void manifest_correct_line(struct buffer *to, struct slice line, const struct rewrite *rewrite);
