#include "tools/spec/lineage.h"

#include "config/schemas.h"
#include "config/versions.h"
#include "util/alloc.h"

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

static bool insert_all(struct lineage *lineage, const struct schemas *schemas, const char *name)
{
    if (!schemas)
        return false;
    size_t count;
    const struct stream *const *versions = schemas_versions(schemas, name, &count);
    for (size_t i = 0; i < count; i++)
        insert(lineage, versions[i]);
    return true;
}

bool lineage_load(struct lineage *lineage, const struct config *config, const struct stream *stream,
                  struct error *error)
{
    *lineage = (struct lineage){.stored = schemas_load(config->state_dir, error)};
    if (!insert_all(lineage, lineage->stored, stream->name))
        return false;
    lineage->published = schemas_load_published(config->output_dir, stream->name, error);
    if (!insert_all(lineage, lineage->published, stream->name) ||
        !versions_check(stream, lineage->versions, lineage->count, error))
        return false;
    insert(lineage, stream);
    return true;
}

void lineage_release(struct lineage *lineage)
{
    schemas_free(lineage->published);
    schemas_free(lineage->stored);
    free(lineage->versions);
    *lineage = (struct lineage){0};
}
