/* Keeps the days' markers true, through the sums of what was erased (output/erased.h). */
#pragma once

#include "output/days.h"
#include "tools/erase/change.h"

/* Fails if the sum or the marker of this file's day could not be corrected. `file` is within
 * output_dir. It changes nothing. */
bool day_sums_check(const char *output_dir, const char *stream, const char *file,
                    struct error *error);

/* Adds the steps that count `taken` as erased from the file's day. There are none for a file that
 * no marker counts: an import's, or one that is neither in the stream's own folder nor in _served.
 */
bool day_sums_add(struct change *change, const char *stream, const char *file,
                  struct file_counts taken, struct error *error);

/* Corrects each of the stream's markers that states an older sum. That happens if its writer made
 * it between two runs of an erase, or crashed before publishing it. */
bool day_sums_catch_up(const char *output_dir, const char *stream, struct error *error);
