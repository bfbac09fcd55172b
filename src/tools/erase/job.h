/* One run of `seqd erase`: what its parts share. */
#pragma once

#include <stdio.h>

#include "config/config.h"
#include "tools/erase/sieve.h"

struct erase_totals {
    uint64_t files_read;
    uint64_t files_changed;
    uint64_t records;
    uint64_t steps;
    uint64_t served;
    uint64_t archived;
    uint64_t rejected;
    uint64_t mentions; /* of the archived and rejected lines, those that went for their text */
};

struct erase_job {
    const struct config *config;
    const struct stream *stream;
    struct erase_keys *keys;
    bool is_dry_run;
    FILE *report;

    struct erase_totals totals;
    /* Sentences for the user: why the erase cannot keep its word, and what it does not reach. */
    struct names obstacles;
    struct names unreached;
};

void erase_job_refuse(struct erase_job *job, const char *format, ...) PRINTF_LIKE(2, 3);
void erase_job_note_unreached(struct erase_job *job, const char *format, ...) PRINTF_LIKE(2, 3);

/* Counts and reports a file that was changed, or would be. */
void erase_job_count(struct erase_job *job, const char *path, enum content content,
                     const struct sieve_counts *counts);

/* Refuses unless a rename can take this file's content away. */
void erase_job_check_replaceable(struct erase_job *job, const char *path);
