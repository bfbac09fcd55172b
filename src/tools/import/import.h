/* `seqd import`: turns files of events into record files, with no server and no log.
 *
 *     file_decoder ──▶ grouper ──▶ session_builder ──▶ sessions ──▶ output
 *     decodes the      dedupes,    orders one key's    (the server's own)
 *     files            groups      events
 *
 * All of the input is read before a record is made, and all records are made before one is
 * published, so a failure publishes nothing. Memory is bounded because the grouper and the builder
 * sort on disk (sorter.h). The output files are named for a hash of the input and are the same on
 * each run, so running an import again adds nothing. It takes no lock, and touches data_dir only to
 * save bad rows. It runs on the caller's thread, which must be the only one. */
#pragma once

#include "tools/import/job.h"

bool import_run(const struct import_job *job, struct import_summary *summary, struct error *error);
