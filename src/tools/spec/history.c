#include "tools/spec/history.h"

#include "config/schemas.h"
#include "config/versions.h"
#include "util/alloc.h"

/* Keeps the versions sorted. A stream replaces one that has the same version. */
static void insert(struct history *history, const struct stream *stream)
{
    size_t at = 0;
    while (at < history->count && history->versions[at]->version < stream->version)
        at++;
    if (at == history->count || history->versions[at]->version != stream->version) {
        size_t size = sizeof(struct stream *);
        history->versions = alloc_resize(history->versions, history->count + 1, size);
        memmove(&history->versions[at + 1], &history->versions[at], (history->count++ - at) * size);
    }
    history->versions[at] = stream;
}

static bool insert_all(struct history *history, const struct schemas *schemas, const char *name)
{
    if (!schemas)
        return false;
    size_t count;
    const struct stream *const *versions = schemas_versions(schemas, name, &count);
    for (size_t i = 0; i < count; i++)
        insert(history, versions[i]);
    return true;
}

bool history_load(struct history *history, const struct config *config, const struct stream *stream,
                  struct error *error)
{
    *history = (struct history){.stored = schemas_load(config->state_dir, error)};
    if (!insert_all(history, history->stored, stream->name))
        return false;
    history->published = schemas_load_published(config->output_dir, stream->name, error);
    if (!insert_all(history, history->published, stream->name) ||
        !versions_check(stream, history->versions, history->count, error))
        return false;
    insert(history, stream);
    return true;
}

void history_release(struct history *history)
{
    schemas_free(history->published);
    schemas_free(history->stored);
    free(history->versions);
    *history = (struct history){0};
}
