#include "tools/erase/stream_files.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#define SALVAGED "_salvaged"

struct stream_walk {
    struct erase_job *job;
    stream_files_visitor *visit;
    void *context;
};

static struct path full_path(const struct stream_walk *walk, const char *within)
{
    return path_format("%s/%s", walk->job->config->output_dir, within);
}

/* Such a link only gives a second name to files that are visited under their own. */
static bool is_link_within_output(const struct stream_walk *walk, const char *within)
{
    struct path path = full_path(walk, within);
    struct stat status;
    if (lstat(path.text, &status) < 0 || !S_ISLNK(status.st_mode))
        return false;
    char *target = realpath(path.text, NULL), *top = realpath(walk->job->config->output_dir, NULL);
    bool is_within =
        target && top && slice_starts_with(slice_of_text(target), path_format("%s/", top).text);
    free(target);
    free(top);
    return is_within;
}

/* A loop of symbolic links ends in ELOOP. */
static bool walk_path(const struct stream_walk *walk, const char *within, struct error *error)
{
    struct path path = full_path(walk, within);
    struct stat status;
    if (stat(path.text, &status) < 0)
        return errno == ENOENT || errno == ENOTDIR ||
               error_system(error, errno, "cannot read %s", path.text);
    if (S_ISREG(status.st_mode) && status.st_size > 0)
        walk->visit(walk->context, within, (uint64_t)status.st_size);
    if (!S_ISDIR(status.st_mode))
        return true;
    struct names names;
    bool done = folder_list(path.text, &names, error);
    for (size_t i = 0; done && i < names.count; i++) {
        struct path child = path_format("%s/%s", within, names.items[i]);
        done = is_link_within_output(walk, child.text) || walk_path(walk, child.text, error);
    }
    names_free(&names);
    return done;
}

static bool is_a_stream(const struct stream_walk *walk, const char *root, const char *name)
{
    struct stat status;
    return config_find_stream(walk->job->config, slice_of_text(name)) ||
           stat(full_path(walk, path_format("%s_meta/%s", root, name).text).text, &status) == 0;
}

/* `root` is empty, or ends in a slash. */
static bool walk_root(const struct stream_walk *walk, const char *root, struct error *error)
{
    const char *stream = walk->job->stream->name;
    struct names names;
    bool done = folder_list(full_path(walk, root).text, &names, error) || error->code == ENOTDIR;
    for (size_t i = 0; done && i < names.count; i++) {
        const char *name = names.items[i];
        struct path within = path_format("%s%s", root, name);
        if (strcmp(name, stream) == 0)
            done = walk_path(walk, within.text, error);
        else if (name[0] == '_' && strcmp(name, "_meta") != 0 && strcmp(name, "_tmp") != 0)
            done = walk_path(walk, path_format("%s/%s", within.text, stream).text, error);
        else if (name[0] != '_' && !*root && strcmp(name, "lost+found") != 0 &&
                 !is_a_stream(walk, root, name))
            erase_job_note_unreached(walk->job, "%s, which is no stream's folder",
                                     full_path(walk, name).text);
    }
    names_free(&names);
    return done;
}

bool stream_files_visit(struct erase_job *job, stream_files_visitor *visit, void *context,
                        struct error *error)
{
    struct stream_walk walk = {job, visit, context};
    struct names salvages = {0};
    bool done = walk_root(&walk, "", error) &&
                folder_list(full_path(&walk, SALVAGED).text, &salvages, error);
    for (size_t i = 0; done && i < salvages.count; i++)
        done = walk_root(&walk, path_format(SALVAGED "/%s/", salvages.items[i]).text, error);
    names_free(&salvages);
    return done;
}

int stream_files_root_size(const char *file)
{
    if (!slice_starts_with(slice_of_text(file), SALVAGED "/"))
        return 0;
    const char *end = strchr(file + strlen(SALVAGED "/"), '/');
    return end ? (int)(end + 1 - file) : 0;
}
