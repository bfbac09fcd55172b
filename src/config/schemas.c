#include "config/schemas.h"

#include <fnmatch.h>

#include "config/load.h"
#include "config/versions.h"
#include "util/alloc.h"
#include "util/block_file.h"

/* Each item is one version: the stream's name and its source, both sized. */
static const struct block_format format = {{'s', 'e', 'q', 'd', '-', 's', 'c', 'h'}, 1};

struct schemas {
    struct stream **streams; /* sorted by name, and then by version */
    size_t count;
};

static struct path path_in(const char *folder)
{
    return path_format("%s/schemas", folder);
}

static int compare_versions(const void *a, const void *b)
{
    const struct stream *first = *(struct stream *const *)a;
    const struct stream *second = *(struct stream *const *)b;
    int order = strcmp(first->name, second->name);
    return order ? order : (first->version > second->version) - (first->version < second->version);
}

static bool add_source(struct schemas *schemas, struct slice name, struct slice source,
                       struct error *error)
{
    struct stream *stream = config_parse_stream(name, source, error);
    if (!stream)
        return false;
    const struct stream *previous =
        schemas->count > 0 ? schemas->streams[schemas->count - 1] : NULL;
    if (previous)
        stream_share_defaults(stream, previous);
    schemas->streams = alloc_resize(schemas->streams, schemas->count + 1, sizeof(struct stream *));
    schemas->streams[schemas->count++] = stream;
    return true;
}

static bool read_file(struct schemas *schemas, const char *path, struct error *error)
{
    struct block_reader reader;
    struct error unreadable;
    bool is_readable = true;
    block_reader_start(&reader, path, &format, error);
    while (is_readable && block_reader_next(&reader)) {
        struct slice name = cursor_sized(&reader.item);
        struct slice source = cursor_sized(&reader.item);
        /* A failed item is for the block reader to report. */
        is_readable = reader.item.failed || add_source(schemas, name, source, &unreadable);
    }
    bool is_whole = block_reader_finish(&reader) || error_is_missing_file(error);
    if (!is_readable)
        return error_of_kind(error, ERROR_VERSION,
                             "%s holds settings that this seqd cannot read: run the newer seqd "
                             "that wrote it (%s)",
                             path, unreadable.message);
    if (!is_whole && error->kind == ERROR_DAMAGE)
        error_append(error, "; restore it from a backup, or remove it and start with the config "
                            "that last ran, which forgets the earlier versions but loses no event");
    return is_whole;
}

static struct schemas *finish_loading(struct schemas *schemas, bool is_read)
{
    if (!is_read) {
        schemas_free(schemas);
        return NULL;
    }
    if (schemas->count > 0)
        qsort(schemas->streams, schemas->count, sizeof(struct stream *), compare_versions);
    return schemas;
}

struct schemas *schemas_load(const char *folder, struct error *error)
{
    struct schemas *schemas = alloc_zeroed(1, sizeof *schemas);
    return finish_loading(schemas, read_file(schemas, path_in(folder).text, error));
}

static bool read_published(struct schemas *schemas, const char *path, const char *name,
                           struct error *error)
{
    struct buffer source = {0};
    bool is_read = file_load(path, &source, error);
    if (is_read && !add_source(schemas, slice_of_text(name), buffer_slice(&source), error)) {
        error->kind = ERROR_DAMAGE;
        is_read = error_prefix(error, "%s is not a schema that this seqd can read", path);
    }
    buffer_free(&source);
    return is_read;
}

struct schemas *schemas_load_published(const char *output_dir, const char *name,
                                       struct error *error)
{
    struct schemas *schemas = alloc_zeroed(1, sizeof *schemas);
    struct path folder = path_format("%s/_meta/%s/schemas", output_dir, name);
    struct names files = {0};
    bool is_read = folder_list(folder.text, &files, error);
    for (size_t i = 0; is_read && i < files.count; i++)
        if (fnmatch("v[0-9]*.yaml", files.items[i], 0) == 0)
            is_read = read_published(
                schemas, path_format("%s/%s", folder.text, files.items[i]).text, name, error);
    names_free(&files);
    return finish_loading(schemas, is_read);
}

void schemas_free(struct schemas *schemas)
{
    if (!schemas)
        return;
    for (size_t i = 0; i < schemas->count; i++)
        stream_free(schemas->streams[i]);
    free(schemas->streams);
    free(schemas);
}

const struct stream *const *schemas_versions(const struct schemas *schemas, const char *name,
                                             size_t *count)
{
    size_t first = 0;
    for (size_t beyond = schemas->count; first < beyond;) {
        size_t middle = first + (beyond - first) / 2;
        if (strcmp(schemas->streams[middle]->name, name) < 0)
            first = middle + 1;
        else
            beyond = middle;
    }
    size_t end = first;
    while (end < schemas->count && strcmp(schemas->streams[end]->name, name) == 0)
        end++;
    *count = end - first;
    return *count > 0 ? (const struct stream *const *)&schemas->streams[first] : NULL;
}

/* Writers that share a log or an output_dir may lag behind each other, with a version that the
 * history has. */
static size_t count_up_to(const struct stream *const *versions, size_t count, uint64_t version)
{
    for (size_t i = 0; i < count; i++)
        if (versions[i]->version == version)
            return i + 1;
    return count;
}

static bool allows_stream(const struct schemas *schemas, const struct stream *stream, bool may_lag,
                          struct error *error)
{
    size_t count;
    const struct stream *const *earlier = schemas_versions(schemas, stream->name, &count);
    return versions_check(stream, earlier,
                          may_lag ? count_up_to(earlier, count, stream->version) : count, error);
}

static bool allows(const struct schemas *schemas, const struct config *config, struct error *error)
{
    for (size_t i = 0; i < config->stream_count; i++)
        if (!allows_stream(schemas, config->streams[i], config->kafka.brokers != NULL, error))
            return false;
    return true;
}

static bool is_new(const struct schemas *schemas, const struct stream *stream)
{
    size_t count;
    const struct stream *const *earlier = schemas_versions(schemas, stream->name, &count);
    return count == 0 || earlier[count - 1]->version < stream->version;
}

static bool output_allows(const struct config *config, const struct stream *stream,
                          struct error *error)
{
    struct schemas *published = schemas_load_published(config->output_dir, stream->name, error);
    bool is_allowed = published && allows_stream(published, stream, true, error);
    schemas_free(published);
    return is_allowed;
}

bool schemas_check(const struct config *config, struct error *error)
{
    struct schemas *schemas = schemas_load(config->state_dir, error);
    bool is_allowed = schemas && allows(schemas, config, error);
    /* A version that has run before may have open sessions, which a refusal would lock in. An
     * output_dir that cannot be read is no fault of the config, and the output will report it. */
    for (size_t i = 0; is_allowed && i < config->stream_count; i++)
        if (is_new(schemas, config->streams[i]))
            is_allowed =
                output_allows(config, config->streams[i], error) || error->kind != ERROR_INPUT;
    schemas_free(schemas);
    return is_allowed;
}

bool schemas_check_import(const struct config *config, const struct stream *stream,
                          struct error *error)
{
    struct schemas *schemas = schemas_load(config->state_dir, error);
    bool is_allowed = schemas && allows(schemas, config, error);
    schemas_free(schemas);
    return is_allowed && output_allows(config, stream, error);
}

static void add_version(struct block_writer *writer, const struct stream *stream)
{
    struct buffer *item = block_writer_next(writer);
    buffer_add_sized(item, slice_of_text(stream->name));
    buffer_add_sized(item, slice_of_text(stream->source));
}

static bool save_if_new(const struct schemas *schemas, const struct config *config,
                        struct error *error)
{
    bool has_news = false;
    for (size_t i = 0; i < config->stream_count; i++)
        has_news |= is_new(schemas, config->streams[i]);
    /* An earlier try may have failed between its rename and the sync of the folder. */
    if (!has_news)
        return folder_sync(config->state_dir, error);

    struct block_writer writer;
    block_writer_start(&writer, path_in(config->state_dir).text, &format, error);
    for (size_t i = 0; i < schemas->count; i++)
        add_version(&writer, schemas->streams[i]);
    for (size_t i = 0; i < config->stream_count; i++)
        if (is_new(schemas, config->streams[i]))
            add_version(&writer, config->streams[i]);
    return block_writer_finish(&writer);
}

bool schemas_record(const struct config *config, struct error *error)
{
    struct schemas *schemas = schemas_load(config->state_dir, error);
    bool is_recorded =
        schemas && allows(schemas, config, error) && save_if_new(schemas, config, error);
    schemas_free(schemas);
    return is_recorded;
}
