/* What an import or a replay is asked to do, and the summary of what it did. */
#pragma once

#include "config/config.h"
#include "util/files.h"

struct import_job {
    const struct config *config;
    const struct stream *stream;
    char *const *operands; /* files, folders, or "-" */
    size_t operand_count;
    bool is_replay; /* the files hold lines (entry/line.h), not events */
    bool skips_bad;
    bool has_session_per_file;
    const char *name_fields; /* a checked pattern (name_fields.h), or NULL */
    bool has_date;
    int64_t date_us;
    bool dates_by_event; /* `order_by` is a timestamp, and gives each sequence its day */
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
    uint64_t unusable; /* lines of a replay from which no event can be read */
    struct error first_unusable;
    uint64_t repeated_bad;  /* rejected or unusable lines that repeat some other line */
    bool reads_own_archive; /* a replay's input lies in the output_dir that it writes to */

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
    uint64_t archived;
};
