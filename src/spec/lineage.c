#include "spec/lineage.h"

#include <fnmatch.h>

#include "config/versions.h"
#include "store/schemas.h"
#include "util/alloc.h"
#include "util/files.h"

/* Takes the place of an equal version. */
static void insert(struct lineage *lineage, const struct stream *stream)
{
    size_t at = 0;
    while (at < lineage->count && lineage->versions[at]->version < stream->version)
        at++;
    if (at == lineage->count || lineage->versions[at]->version != stream->version) {
        size_t size = sizeof(struct stream *);
        lineage->versions = alloc_resize(lineage->versions, lineage->count + 1, size);
        memmove(&lineage->versions[at + 1], &lineage->versions[at], (lineage->count++ - at) * size);
    }
    lineage->versions[at] = stream;
}

static bool add_file(struct lineage *lineage, const char *path, const char *name,
                     struct error *error)
{
    struct buffer source = {0};
    if (!file_load(path, &source, error)) {
        buffer_free(&source);
        return false;
    }
    struct stream *stream = config_parse_stream(slice_of_text(name), buffer_slice(&source), error);
    buffer_free(&source);
    if (!stream) {
        error->kind = ERROR_DAMAGE;
        return error_prefix(error, "%s is not a schema that this seqd can read", path);
    }
    lineage->published =
        alloc_resize(lineage->published, lineage->published_count + 1, sizeof(struct stream *));
    lineage->published[lineage->published_count++] = stream;
    insert(lineage, stream);
    return true;
}

static bool add_published(struct lineage *lineage, const char *output_dir, const char *name,
                          struct error *error)
{
    struct path folder = path_format("%s/_meta/%s/schemas", output_dir, name);
    struct names files = {0};
    bool is_read = folder_list(folder.text, &files, error);
    for (size_t i = 0; is_read && i < files.count; i++) {
        struct path path = path_format("%s/%s", folder.text, files.items[i]);
        if (fnmatch("v[0-9]*.yaml", files.items[i], 0) == 0)
            is_read = add_file(lineage, path.text, name, error);
    }
    names_free(&files);
    return is_read;
}

static bool add_stored(struct lineage *lineage, const char *folder, const char *name,
                       struct error *error)
{
    lineage->stored = schemas_load(folder, error);
    if (!lineage->stored)
        return false;
    size_t count;
    const struct stream *const *versions = schemas_versions(lineage->stored, name, &count);
    for (size_t i = 0; i < count; i++)
        insert(lineage, versions[i]);
    return true;
}

bool lineage_load(struct lineage *lineage, const struct config *config, const struct stream *stream,
                  struct error *error)
{
    *lineage = (struct lineage){0};
    if (!add_stored(lineage, config->state_dir, stream->name, error) ||
        !add_published(lineage, config->output_dir, stream->name, error) ||
        !versions_check(stream, lineage->versions, lineage->count, error))
        return false;
    insert(lineage, stream);
    return true;
}

void lineage_release(struct lineage *lineage)
{
    for (size_t i = 0; i < lineage->published_count; i++)
        stream_free(lineage->published[i]);
    free(lineage->published);
    schemas_free(lineage->stored);
    free(lineage->versions);
    *lineage = (struct lineage){0};
}
