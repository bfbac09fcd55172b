/* Erasing: removes all trace of some session keys from one stream.
 *
 *   1. Take the erase lock alone, and finish the change that an earlier run left half done.
 *   2. Look everywhere, and change nothing. Whatever would keep a key from being erased is an
 *      obstacle, and with any of those the run ends here.
 *   3. Take the keys out of the server's state (state.h). That publishes what it had closed.
 *   4. Read the files that are new since step 2, and then rewrite all that hold a key.
 *
 * No step depends on what an earlier run knew, and the keys are written nowhere. So a run that was
 * cut short is finished by running it again. */
#pragma once

#include "tools/erase/job.h"

/* The caller sets the job up to `report`, and zeroes the rest. Files and counts go to the report;
 * obstacles, warnings and that it waits, to standard error. */
bool erase_run(struct erase_job *job, struct error *error);
