/* Segments: the log's files, each named for the position of its first frame. A frame never spans
 * two. A spare is a released segment that waits to be recycled. */
#pragma once

#include "util/files.h"
#include "wal/wal.h"

#define SEGMENT_NONE UINT64_MAX

struct path segment_path(const struct wal_dir *dir, uint64_t start);

/* The start of the last segment at or before `position`, and of the first after it. Either may be
 * SEGMENT_NONE. */
bool segment_find(const struct wal_dir *dir, uint64_t position, uint64_t *holder, uint64_t *next,
                  struct error *error);

/* Opens a new segment, and makes its name durable. It is made from a spare if there is one whose
 * segment started at `spares_from` or later. */
bool segment_create(const struct wal_dir *dir, uint64_t start, uint64_t spares_from,
                    struct file *file, struct error *error);
