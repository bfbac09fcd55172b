/* Catches what a library prints to standard error while it works for this thread.
 *
 * libmpg123 replaces a frame that it cannot decode with silence, and says so only by printing. It
 * has a flag to be quiet, but libsndfile does not set it or let us. So before main() runs, `stderr`
 * becomes a stream of ours, as glibc allows. It writes to the same descriptor, unless the thread
 * is catching. That keeps senders' files from filling the log, and tells us of the damage. */
#pragma once

#include <stdbool.h>

/* Begins or ends catching, and returns whether it was on. End it while our own code runs within a
 * library's call, since that may print too. */
bool complaints_catch(bool catches);
/* Whether this thread has caught anything since it last asked. */
bool complaints_take(void);
