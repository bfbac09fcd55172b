/* `seqd import` and `seqd replay`: turn files of events into record files, with no server and no
 * log.
 *
 *     file_decoder ──▶ grouper ──▶ session_builder ──▶ sessions ──▶ output
 *     decodes the      dedupes,    orders one key's    (the server's own)
 *     files            groups      events
 *
 * A replay has replay_reader and line_sorter in place of file_decoder. Where sequences have days of
 * their own, the day_sorter comes before the output. With `archive`, the grouper also feeds the
 * archiver.
 *
 * All of the input is read before a record is made, and all records are made before one is
 * published, so a failure publishes nothing. Memory is bounded because the grouper and the builder
 * sort on disk (sorter.h). The output files are named for a hash of the input and are the same on
 * each run, so running an import again adds nothing. It waits only for an erase (erase_wait.h), and
 * touches data_dir only to save bad rows. It runs on the caller's thread, which must be the only
 * one. */
#pragma once

#include "tools/import/job.h"

bool import_run(const struct import_job *job, struct import_summary *summary, struct error *error);
