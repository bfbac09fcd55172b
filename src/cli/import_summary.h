/* What `seqd import` and `seqd replay` print when they are done. */
#pragma once

#include "tools/import/job.h"

void import_summary_print(const struct import_summary *summary, const struct import_job *job);
