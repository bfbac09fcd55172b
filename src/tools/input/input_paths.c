#include "tools/input/input_paths.h"

#include <errno.h>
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

bool input_paths_add(struct names *paths, char *const *operand, struct error *error)
{
    struct stat status;
    if (!input_paths_stat(*operand, &status, error))
        return false;
    if (!S_ISDIR(status.st_mode)) {
        names_add(paths, *operand);
        return true;
    }
    struct names found;
    size_t before = paths->count;
    if (!paths_find(operand, 1, &found, error))
        return false;
    for (size_t i = 0; i < found.count; i++)
        if (!strstr(found.items[i] + strlen(*operand) - 1, "/."))
            names_add(paths, found.items[i]);
    names_free(&found);
    return paths->count > before || error_set(error, "%s holds no files to import", *operand);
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
