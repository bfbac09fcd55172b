/* Recognises, by their first bytes, the formats that hold data but that seqd does not read, so that
 * the user is told how to get rows from them and is not shown their bytes. Pure. */
#pragma once

#include "util/error.h"
#include "util/slice.h"

/* Fails, with the format's name and that advice, if `start` is the start of such a file. */
bool file_format_check(struct slice start, struct error *error);
