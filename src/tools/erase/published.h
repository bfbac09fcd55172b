/* Erases from a stream's published files: records, snapshots and the archive.
 *
 * A survey reads each file once and notes those that hold a key. Only they are read again, to be
 * rewritten. Memory is some hundred bytes for each file, whatever their sizes. */
#pragma once

#include "tools/erase/job.h"

struct published {
    struct erase_job *job;
    struct intern_table files; /* by their paths within output_dir */
    size_t surveyed_count;
    bool has_surveyed;
};

void published_init(struct published *published, struct erase_job *job);
void published_release(struct published *published);

/* Reads the files that no earlier survey has, and changes nothing. A file that is damaged or
 * foreign, or could not be replaced, becomes one of the job's obstacles. */
bool published_survey(struct published *published, struct error *error);
/* Each file is one change (change.h). A dry run only reports them. */
bool published_erase(struct published *published, struct error *error);
