#include "tools/input/input_paths.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/paths.h"
#include "tools/input/file_name.h"
#include "tools/input/input_file.h"
#include "util/intern_table.h"

bool input_paths_stat(const char *path, struct stat *status, struct error *error)
{
    int result =
        strcmp(path, INPUT_FILE_STANDARD) == 0 ? fstat(STDIN_FILENO, status) : stat(path, status);
    return result == 0 || error_system(error, errno, "cannot read %s", input_file_name(path));
}

static bool add(struct names *paths, char *const *operand, struct error *error)
{
    struct stat status;
    if (!input_paths_stat(*operand, &status, error))
        return false;
    if (!S_ISDIR(status.st_mode)) {
        names_add(paths, *operand);
        return true;
    }
    struct names found;
    if (!paths_find(operand, 1, &found, error))
        return false;
    for (size_t i = 0; i < found.count; i++)
        if (!strstr(found.items[i] + strlen(*operand) - 1, "/."))
            names_add(paths, found.items[i]);
    names_free(&found);
    return true;
}

bool input_paths_add(struct names *paths, char *const *operand, struct error *error)
{
    size_t before = paths->count;
    return add(paths, operand, error) &&
           (paths->count > before || error_set(error, "%s holds no files to import", *operand));
}

/* A line does not name its stream, so the streams of such a folder must not be mixed. */
static bool holds_streams(const char *path)
{
    char *real = realpath(path, NULL);
    const char *name = real ? strrchr(real, '/') + 1 : "";
    bool is_found = strcmp(name, "_raw") == 0 || strcmp(name, "rejected") == 0;
    free(real);
    return is_found;
}

bool input_paths_add_lines(struct names *paths, char *operand, const char *stream,
                           struct error *error)
{
    struct names names = {0};
    if (holds_streams(operand) && !folder_list(operand, &names, error))
        return false;
    bool has_own = names_contain(&names, stream);
    bool is_plain = names.count == 0;
    for (size_t i = 0; i < names.count; i++)
        is_plain |= strstr(names.items[i], ".ndjson") || strstr(names.items[i], "dt=");
    names_free(&names);
    if (is_plain)
        return add(paths, &operand, error);
    struct path own = path_format("%s/%s", operand, stream);
    return has_own
               ? add(paths, &(char *){own.text}, error)
               : error_set(error,
                           "%s has no folder %s; name the folders in it that are to be replayed",
                           operand, stream);
}

bool input_paths_drop_repeats(struct names *paths, struct error *error)
{
    struct names kept = {0};
    struct intern_table seen = {.item_size = 1};
    struct stat status;
    size_t i = 0;
    for (; i < paths->count && input_paths_stat(paths->items[i], &status, error); i++) {
        struct slice stem = file_name_stem(paths->items[i]);
        uint64_t parts[] = {status.st_dev, status.st_ino, XXH3_64bits(stem.data, stem.size)};
        intern_table_add(&seen, slice_of(parts, sizeof parts));
        if (seen.count > kept.count)
            names_add(&kept, paths->items[i]);
    }
    bool ok = i == paths->count;
    intern_table_release(&seen);
    names_free(paths);
    *paths = kept;
    return ok;
}
