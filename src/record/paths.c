#include "record/paths.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "util/alloc.h"

/* A folder that is being searched. The chain of these detects a loop of symbolic links. */
struct ancestor {
    const struct ancestor *parent;
    dev_t device;
    ino_t inode;
};

static bool visit(const char *path, const struct ancestor *parent, struct names *files,
                  struct error *error);

static bool is_its_own_ancestor(const struct ancestor *folder)
{
    for (const struct ancestor *above = folder->parent; above; above = above->parent)
        if (above->device == folder->device && above->inode == folder->inode)
            return true;
    return false;
}

/* Hadoop and Spark leave a checksum file beside each part. Other dot-files are read, because
 * TensorFlow's globs match them. */
static bool is_skipped(const char *name)
{
    return name[0] == '_' || fnmatch(".*.crc", name, 0) == 0;
}

static bool search(const char *path, const struct ancestor *folder, struct names *files,
                   struct error *error)
{
    const char *separator = path[strlen(path) - 1] == '/' ? "" : "/";
    struct names names;
    bool ok = folder_list(path, &names, error);
    for (size_t i = 0; ok && i < names.count; i++) {
        if (is_skipped(names.items[i]))
            continue;
        char *child = alloc_format("%s%s%s", path, separator, names.items[i]);
        ok = visit(child, folder, files, error);
        free(child);
    }
    names_free(&names);
    return ok;
}

static bool visit(const char *path, const struct ancestor *parent, struct names *files,
                  struct error *error)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return error_system(error, errno, "cannot read %s", path);
    if (S_ISDIR(status.st_mode)) {
        struct ancestor folder = {parent, status.st_dev, status.st_ino};
        return is_its_own_ancestor(&folder) || search(path, &folder, files, error);
    }
    /* Opening a pipe could wait for ever. */
    if (!S_ISREG(status.st_mode))
        return parent || error_set(error, "%s is neither a regular file nor a folder", path);
    names_add(files, path);
    return true;
}

bool paths_find(char *const *operands, size_t operand_count, struct names *files,
                struct error *error)
{
    *files = (struct names){0};
    for (size_t i = 0; i < operand_count; i++)
        if (!visit(operands[i], NULL, files, error)) {
            names_free(files);
            return false;
        }
    return true;
}
