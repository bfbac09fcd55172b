/* What an import is asked to do, and the summary of what it did. */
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
    const char *name_fields; /* a checked pattern (name_fields.h), or NULL */
    bool has_date;
    int64_t date_us;
};

struct import_summary {
    uint64_t input_files;
    uint64_t events;
    uint64_t skipped; /* of those */
    uint64_t skipped_steps;
    uint64_t unknown_fields;
    uint64_t stepless;
    struct error
        first_all_default; /* names a file that never gives some step feature, or is empty */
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
    uint64_t steps; /* each once, however many windows hold it */
    uint64_t incomplete;
    uint64_t lacking_windows; /* of those: windows that lack required context */
    uint64_t windows;
    uint64_t unwindowed_steps;
    uint64_t late_steps;
    uint64_t late_values;
    uint64_t breaks; /* this and the next are as in session/session_stats.h */
    double least_break;
    uint64_t cut_for_memory;
    uint64_t published_files;
};
