/* Erases from <data_dir>/rejected/<stream>. Nothing describes those files, so each is simply
 * replaced, by way of <name>.new. A server may delete any of them meanwhile, to make room. */
#pragma once

#include "tools/erase/job.h"

/* Changes nothing. A path that is not a file of lines, or could not be replaced,
 * becomes one of the job's obstacles. */
void rejected_lines_check(struct erase_job *job, const struct names *paths);
/* Nothing may be appending to these. A dry run only reports. */
bool rejected_lines_erase(struct erase_job *job, const struct names *paths, struct error *error);
