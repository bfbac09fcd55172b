/* Import: files of events to record files, with no server and no log.
 *
 *     intake ──▶ gather ──▶ replay ──▶ sessions ──▶ output
 *     decodes    dedupes,   sorts a    the server's own
 *     the files  groups     session
 *
 * All of the input is read before a record is made, and all records are made before one is
 * published, so a failure publishes nothing. The files are named for a hash of the input, and are
 * the same on each run. It takes no lock, and touches data_dir only to set rows aside. It runs on
 * the caller's thread, which must be the only one. */
#pragma once

#include "config/config.h"
#include "util/files.h"

struct import_job {
    const struct config *config;
    const struct stream *stream;
    char *const *operands; /* files, folders, or "-" */
    size_t operand_count;
    bool skips_bad;
    bool has_session_per_file;
    const char *name_fields; /* a checked pattern (stem.h), or NULL */
    bool has_date;
    int64_t date_us;
};

struct import_summary {
    uint64_t input_files;
    uint64_t events;
    uint64_t unknown_fields;
    uint64_t stepless;
    struct error first_gap; /* a file that lacks a step feature throughout; or an empty message */
    uint64_t warned;
    struct error first_warning;
    uint64_t duplicates;
    uint64_t bad;
    uint64_t bad_unkept;
    struct error first_bad;
    struct path bad_path;

    bool is_repeat; /* it had been published before; the rest is then not counted */
    struct path manifest;
    uint64_t sessions;
    uint64_t records;
    uint64_t steps;
    uint64_t incomplete;
    uint64_t cut_for_memory;
    uint64_t published_files;
};

bool import_run(const struct import_job *job, struct import_summary *summary, struct error *error);
