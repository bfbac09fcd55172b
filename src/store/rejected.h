/* The rejected folder: <data_dir>/rejected/<stream>/<time>.ndjson, the oldest files making room
 * for the newest.
 *
 * These events were not acknowledged, so they are written without a sync. Users may delete the
 * files at any time. It belongs to one thread. */
#pragma once

#include "util/error.h"
#include "util/slice.h"

struct rejected;

/* Counts the files that are there; one that cannot be read counts for nothing. */
struct rejected *rejected_open(const char *folder, uint64_t limit_bytes);
void rejected_close(struct rejected *rejected);

/* Appends whole lines, and returns how many of them could not be kept, with the reason. */
size_t rejected_add(struct rejected *rejected, const char *stream, struct slice lines,
                    int64_t wall_ms, struct error *error);
