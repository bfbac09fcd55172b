/* The tags that music programs put before and after a file of any format. They hold no samples, so
 * they are only skipped. Pure. */
#pragma once

#include "util/slice.h"

/* Whether the bytes start with an ID3v2 tag. */
bool tags_start(struct slice bytes);
/* What follows the ID3v2 tags at the start, and their padding. Empty if a tag is cut short. */
struct slice tags_skip_leading(struct slice file);
/* What precedes the ID3v1, Lyrics3 and APE tags at the end. */
struct slice tags_drop_trailing(struct slice file);
/* Whether there is nothing here but tags and zeros. */
bool tags_are_all(struct slice bytes);
