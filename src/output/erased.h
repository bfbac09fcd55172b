/* What `seqd erase` and the writers of an output_dir must agree on: a lock, and what erase has
 * taken out of each day.
 *
 * A writer counts a day's files as it publishes them, and an erase changes those files behind it.
 * So erase keeps the sum of all that it has removed from each stream, day and node, under
 * <output_dir>/_tmp/erased. A marker is written less that sum, and states the sum. Whoever finds a
 * marker that states an older sum can then correct it, however often a crash came between. */
#pragma once

#include "output/days.h"
#include "util/files.h"

/* Takes <output_dir>/_tmp/erase.lock until `lock` is closed: an erase takes it alone, and all
 * others share it. It does not wait, and error_is_held_lock() tells that it would have to. */
bool erased_lock(struct file *lock, const char *output_dir, bool is_shared, struct error *error);

/* One writer's files in one day of one stream. */
struct day_place {
    const char *stream;
    int64_t day;
    const char *node;
};

/* Within output_dir. */
struct path erased_path(struct day_place place);

/* Zeros if nothing was erased. */
bool erased_load(const char *output_dir, struct day_place place, struct day_totals *erased,
                 struct error *error);
/* Replaces the file at `path` durably. */
bool erased_save(const char *path, struct day_totals erased, struct error *error);
