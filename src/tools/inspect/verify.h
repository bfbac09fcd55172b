/* Verifying one record file: its framing, checksums and messages, that each record's feature lists
 * line up and its overlap is possible, and that it is the file which its manifest lists. Memory
 * follows the largest record. */
#pragma once

#include "tools/inspect/manifests.h"

struct verify_counts {
    uint64_t records;
    uint64_t snapshots; /* of those */
    uint64_t steps;
    uint64_t overlap_steps; /* of those */
    uint64_t gzip_members;  /* 0 unless it is gzip */
};

/* `listing` may be NULL. It stops at the first fault, and names file, record and offset. */
bool verify_file(char *path, const struct listing *listing, struct verify_counts *counts,
                 struct error *error);

/* Tells by the name, so that a file whose start is damaged is still checked as what it is. */
bool verify_is_archive(const char *path);
/* The same for a file of the archive: it decompresses, and each line is one whole object. Its lines
 * are counted as `records`. */
bool verify_archive_file(const char *path, const struct listing *listing,
                         struct verify_counts *counts, struct error *error);
