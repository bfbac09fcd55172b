#include "wal/segment.h"

#include <inttypes.h>
#include <stdlib.h>

#define SPARES_MAX 32

struct path segment_path(const struct wal_dir *dir, uint64_t start)
{
    return path_format("%s/%016" PRIx64 ".log", dir->folder, start);
}

/* SEGMENT_NONE unless the name is a position and then `suffix`. */
static uint64_t parse_name(const char *name, const char *suffix)
{
    if (strspn(name, "0123456789abcdef") != 16 || strcmp(name + 16, suffix) != 0)
        return SEGMENT_NONE;
    return strtoull(name, NULL, 16);
}

bool segment_find(const struct wal_dir *dir, uint64_t position, uint64_t *holder, uint64_t *next,
                  struct error *error)
{
    struct names names;
    if (!folder_list(dir->folder, &names, error))
        return false;
    *holder = *next = SEGMENT_NONE;
    for (size_t i = 0; i < names.count && *next == SEGMENT_NONE; i++) {
        uint64_t start = parse_name(names.items[i], ".log");
        *(start <= position ? holder : next) = start;
    }
    names_free(&names);
    return true;
}

/* Failing is harmless, and happens if wal_release() removes the spare first. */
static bool take_spare(const struct wal_dir *dir, uint64_t spares_from, const char *path)
{
    struct error ignored;
    struct names names;
    bool taken = false;
    folder_list(dir->folder, &names, &ignored);
    for (size_t i = 0; i < names.count && !taken; i++) {
        uint64_t start = parse_name(names.items[i], ".spare");
        taken = start != SEGMENT_NONE && start >= spares_from &&
                file_rename(path_format("%s/%s", dir->folder, names.items[i]).text, path, true,
                            &ignored);
    }
    names_free(&names);
    return taken;
}

bool segment_create(const struct wal_dir *dir, uint64_t start, uint64_t spares_from,
                    struct file *file, struct error *error)
{
    struct path path = segment_path(dir, start);
    if (!file_open(file, path.text,
                   take_spare(dir, spares_from, path.text) ? DISK_UPDATE : DISK_CREATE, error))
        return false;
    if (folder_sync(dir->folder, error))
        return true;
    file_close(file);
    return false;
}

bool wal_release(const struct wal_dir *dir, uint64_t position, bool recycle, struct error *error)
{
    uint64_t holder;
    uint64_t next;
    struct names names;
    /* A segment that starts at the position may be so new that its name is not yet durable. If the
     * older ones went first, a power loss could leave the log with none that reaches this far. */
    if (!segment_find(dir, position, &holder, &next, error) ||
        (holder == position && !folder_sync(dir->folder, error)) ||
        !folder_list(dir->folder, &names, error))
        return false;

    /* Spares that went unused since the last release were too many, so they go. */
    bool done = true;
    size_t spares = 0;
    for (size_t i = 0; i < names.count && done; i++) {
        struct path path = path_format("%s/%s", dir->folder, names.items[i]);
        bool is_released = holder != SEGMENT_NONE && parse_name(names.items[i], ".log") < holder;
        if (is_released && recycle && spares++ < SPARES_MAX) {
            done = file_rename(path.text,
                               path_format("%s/%.16s.spare", dir->folder, names.items[i]).text,
                               true, error);
        } else if (is_released || parse_name(names.items[i], ".spare") != SEGMENT_NONE) {
            done = file_remove(path.text, error);
        }
    }
    names_free(&names);
    /* Even if nothing was left to remove: an earlier call may have got no further than this. */
    return done && (recycle || folder_sync(dir->folder, error));
}
