/* Verifying one record file: its framing, checksums and messages, that each record's feature lists
 * line up and its overlap is possible, and that it is the file which its manifest lists. Memory
 * follows the largest record. */
#pragma once

#include "tools/inspect/manifests.h"

struct verify_counts {
    uint64_t records;
    uint64_t steps;
    uint64_t overlap_steps; /* of those */
    uint64_t gzip_members;  /* 0 unless it is gzip */
};

/* `listing` may be NULL. It stops at the first fault, and names file, record and offset. */
bool verify_file(char *path, const struct listing *listing, struct verify_counts *counts,
                 struct error *error);
