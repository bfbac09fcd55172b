#include "ingest/proto_paths.h"

#include "schema/path.h"
#include "util/alloc.h"
#include "util/text.h"

struct proto_path {
    const char *text;
    struct slice first_key;
    const struct feature *feature; /* NULL if a rule names the path */
};

static void add_path(struct proto_paths *paths, const char *text, const struct feature *feature)
{
    struct field_path path;
    struct error ignored;
    path_parse(slice_of_text(text), &path, &ignored);
    if (!path_has_brackets(&path))
        return;
    paths->items = alloc_resize(paths->items, paths->count + 1, sizeof *paths->items);
    paths->items[paths->count++] = (struct proto_path){text, path.steps[0].text, feature};
}

static void add_features(struct proto_paths *paths, const struct feature *features, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < features[i].from_count; j++)
            add_path(paths, features[i].from[j], &features[i]);
}

void proto_paths_init(struct proto_paths *paths, const struct stream *stream)
{
    *paths = (struct proto_paths){0};
    add_features(paths, stream->context, stream->context_count);
    add_features(paths, stream->steps, stream->step_count);
    if (stream->dedupe_by)
        add_path(paths, stream->dedupe_by, NULL);
    for (size_t i = 0; i < stream->close.when.count; i++)
        add_path(paths, stream->close.when.items[i].name, NULL);
    for (size_t i = 0; i < stream->skip.count; i++)
        add_path(paths, stream->skip.items[i].name, NULL);
}

void proto_paths_release(struct proto_paths *paths)
{
    free(paths->items);
}

static bool is_whole_value(const struct proto_path *path)
{
    return !path->feature || !feature_is_gathered(path->feature);
}

const struct feature *proto_paths_find(const struct proto_paths *paths, struct slice name)
{
    for (size_t i = 0; i < paths->count; i++)
        if (is_whole_value(&paths->items[i]) && slice_is(name, paths->items[i].text))
            return paths->items[i].feature;
    return NULL;
}

/* Whether a Column of this name is the path's first key, or more of the path. */
static bool is_start(const struct proto_path *path, struct slice name)
{
    return name.size >= path->first_key.size && name.size <= strlen(path->text) &&
           memcmp(name.data, path->text, name.size) == 0 && strchr(".[", path->text[name.size]);
}

static bool check_path(const struct proto_paths *paths, const struct proto_path *path,
                       const struct chunk *chunk, struct refusal *refusal)
{
    const char *wanted = path->feature ? path->feature->name : path->text;
    struct slice start = {0};
    for (int is_step = 0; is_step < 2; is_step++) {
        struct cursor from = cursor_of(chunk->message);
        struct chunk_column sent;
        while (chunk_next_column(&from, is_step ? CHUNK_COLUMNS : CHUNK_CONTEXT, &sent)) {
            if (slice_is(sent.name, wanted) ||
                (path->feature && proto_paths_find(paths, sent.name) == path->feature))
                return true;
            if (is_start(path, sent.name))
                start = sent.name;
        }
    }
    return !start.data ||
           refuse(refusal, REJECT_SHAPE, wanted,
                  "expected a Column of this name, since TCP does not follow %s into the Column %s",
                  text_excerpt(slice_of_text(path->text)).text, text_excerpt(start).text);
}

bool proto_paths_check(const struct proto_paths *paths, const struct chunk *chunk,
                       struct refusal *refusal)
{
    for (size_t i = 0; i < paths->count; i++)
        if (!check_path(paths, &paths->items[i], chunk, refusal))
            return false;
    return true;
}
