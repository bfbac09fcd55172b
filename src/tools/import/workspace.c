#include "tools/import/workspace.h"

#include <inttypes.h>
#include <stdio.h>

#include "util/random.h"

#define PREFIX "import-"
#define RANDOM_DIGITS 16

/* An empty folder is left alone: its owner may be just about to lock it. */
static void remove_if_abandoned(const char *path)
{
    struct error ignored;
    struct names names;
    struct file folder = {0};
    if (folder_list(path, &names, &ignored) && names.count > 0 &&
        file_open(&folder, path, DISK_READ, &ignored) && disk_lock(folder.descriptor) == 0)
        folder_remove(path, 1);
    file_close(&folder);
    names_free(&names);
}

static bool is_workspace_name(const char *name)
{
    return strlen(name) == strlen(PREFIX) + RANDOM_DIGITS &&
           strncmp(name, PREFIX, strlen(PREFIX)) == 0 &&
           strspn(name + strlen(PREFIX), "0123456789abcdef") == RANDOM_DIGITS;
}

static void remove_abandoned(const char *parent)
{
    struct error ignored;
    struct names names;
    folder_list(parent, &names, &ignored);
    for (size_t i = 0; i < names.count; i++)
        if (is_workspace_name(names.items[i]))
            remove_if_abandoned(path_format("%s/%s", parent, names.items[i]).text);
    names_free(&names);
}

bool workspace_open(struct workspace *workspace, const char *output_dir, struct error *error)
{
    uint64_t random;
    random_fill(&random, sizeof random);
    *workspace = (struct workspace){0};
    snprintf(workspace->writer, sizeof workspace->writer, PREFIX "%016" PRIx64, random);
    struct path path = path_format("%s/_tmp/%s", output_dir, workspace->writer);
    remove_abandoned(path_parent(path.text).text);
    if (!folder_make(path.text, error) ||
        !file_open(&workspace->folder, path.text, DISK_READ, error))
        return false;
    /* A failure is harmless: where folders cannot be locked, no other import can lock and remove
     * this one. */
    disk_lock(workspace->folder.descriptor);
    return true;
}

void workspace_close(struct workspace *workspace)
{
    if (workspace->folder.path)
        folder_remove(workspace->folder.path, 1);
    file_close(&workspace->folder);
}
