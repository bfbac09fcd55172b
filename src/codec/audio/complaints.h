/* Catches what a library prints to standard error while it works for this thread.
 *
 * libmpg123 replaces a frame that it cannot decode with silence, and says so only by printing. It
 * has a flag to be quiet, but libsndfile does not set it or let us. So before main() runs, `stderr`
 * becomes a stream of ours, as glibc allows. It writes to the same descriptor, unless the thread
 * is listening. That keeps senders' files from filling the log, and tells us of the damage. */
#pragma once

#include <stdbool.h>

void complaints_begin(void);
/* Whether this thread printed anything since it began. */
bool complaints_end(void);
