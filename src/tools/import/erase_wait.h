/* Keeps `seqd erase` and an import apart.
 *
 * An erase must not run while an import holds events that it has read but not yet published, or it
 * would miss them. So an import shares the erase lock of its output_dir (output/erased.h). A replay
 * also shares that of each output_dir whose archive it reads, so that it never copies an archive
 * that is half erased. An erase holds only one lock, so waiting cannot deadlock. */
#pragma once

#include "tools/import/job.h"
#include "tools/input/progress_meter.h"

/* A zeroed struct holds no lock. */
struct erase_wait {
    struct names folders;
    struct file *locks; /* one for each folder */
    bool reads_own_archive;
};

/* Takes the locks. While an erase runs it waits, and says so on standard error. */
bool erase_wait_begin(struct erase_wait *wait, const struct import_job *job,
                      struct progress_meter *meter, struct error *error);
/* Gives them up. Call it after a failure too. */
void erase_wait_end(struct erase_wait *wait);
