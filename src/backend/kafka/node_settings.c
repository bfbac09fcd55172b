#include "backend/kafka/node_settings.h"

#include "config/schemas.h"
#include "entry/entry.h"
#include "util/random.h"

/* Each stream's earlier versions go first: another node may still send with one, and a batch can
 * only be translated from one version to the next. */
bool node_settings_make(const struct config *config, size_t partition_count, struct buffer *entry,
                        struct error *error)
{
    struct schemas *schemas = schemas_load(config->state_dir, error);
    if (!schemas)
        return false;
    uint64_t first_session;
    random_fill(&first_session, sizeof first_session);
    entry_begin_node_settings(entry, node_settings_memory_bytes(config, partition_count),
                              first_session);
    for (size_t i = 0; i < config->stream_count; i++) {
        size_t count;
        const struct stream *const *versions =
            schemas_versions(schemas, config->streams[i]->name, &count);
        for (size_t j = 0; j < count && versions[j]->version < config->streams[i]->version; j++)
            entry_add_stream(entry, versions[j]);
        entry_add_stream(entry, config->streams[i]);
    }
    schemas_free(schemas);
    return true;
}
