#include "config/names.h"

#include "util/alloc.h"
#include "util/text.h"

/* A stream's name starts the names of its files, which may have 255 bytes. */
#define NAME_SIZE_MAX 128
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

bool name_check(const char *name, struct error *error)
{
    struct excerpt shown = text_excerpt(slice_of_text(name));
    if (strspn(name, LETTERS) == 0 || name[strspn(name, LETTERS "0123456789_")])
        return error_set(error, "\"%s\" is no valid name: use a letter, then letters, digits or _",
                         shown.text);
    if (strlen(name) > NAME_SIZE_MAX)
        return error_set(error, "\"%s\" is longer than %d characters", shown.text, NAME_SIZE_MAX);
    if (strncmp(name, "seqd_", strlen("seqd_")) == 0)
        return error_set(error, "\"%s\" starts with seqd_, as only seqd's own names do",
                         shown.text);
    return true;
}

/* `taken` maps each name to what has it, as text, and to that thing's line. */
static bool take(struct node *taken, const char *name, const struct node *by, char *what,
                 struct error *error)
{
    const struct node *earlier = node_find(taken, name);
    struct node *owner = node_new(NODE_SCALAR, by->line);
    owner->text = what;
    node_add(taken, name, owner);
    return !earlier ||
           node_fail(by, error, "%s is the name of both %s and %s (line %zu); rename one of them",
                     name, what, earlier->text, earlier->line);
}

static bool take_feature(struct node *taken, const struct feature *feature,
                         const struct node *section, struct error *error)
{
    const struct node *node = node_find(section, feature->name);
    bool is_step = strcmp(section->key, "steps") == 0;
    if (!take(taken, feature->name, node,
              alloc_text(is_step ? "a step feature" : "a context feature"), error))
        return false;
    for (size_t i = 0; i < feature->rank && feature->dims[i]; i++)
        if (!take(taken, feature->dims[i], node_find(node, "dims"),
                  alloc_format("a dimension of %s", feature->name), error))
            return false;
    if (!is_step || feature->rank < 2 || feature->dims[0])
        return true;
    char *name = alloc_format("%s_shape", feature->name);
    bool is_free = take(taken, name, node, alloc_format("the shape of %s", feature->name), error);
    free(name);
    return is_free;
}

static bool take_audio(struct node *taken, const struct feature *feature, const char *suffix,
                       const struct node *node, struct error *error)
{
    char *name = alloc_format("%s_%s", feature->name, suffix);
    bool is_free =
        take(taken, name, node, alloc_format("what audio adds for %s", feature->name), error);
    free(name);
    return is_free;
}

static bool take_lengths(struct node *taken, const struct feature *feature,
                         const struct node *steps, struct error *error)
{
    char *name = alloc_format("%s_lengths", feature->name);
    bool is_free = take(taken, name, node_find(steps, feature->name),
                        alloc_format("the lengths of %s in a flat record", feature->name), error);
    free(name);
    return is_free;
}

bool names_check_unique(const struct stream *stream, const struct node *map, struct error *error)
{
    struct node *taken = node_new(NODE_MAP, 0);
    bool unique = take(taken, stream->key.name, node_find(map, "session_key"),
                       alloc_text("the session key"), error);
    for (size_t i = 0; unique && i < stream->context_count; i++)
        unique = take_feature(taken, &stream->context[i], node_find(map, "context"), error);
    for (size_t i = 0; unique && i < stream->step_count; i++)
        unique = take_feature(taken, &stream->steps[i], node_find(map, "steps"), error);
    for (size_t i = 0; unique && i < stream->step_count; i++)
        if (stream->output.is_flat && stream->steps[i].is_ragged)
            unique = take_lengths(taken, &stream->steps[i], node_find(map, "steps"), error);
    if (unique && stream->audio.feature)
        unique =
            take_audio(taken, stream->audio.feature, "padding", node_find(map, "audio"), error) &&
            take_audio(taken, stream->audio.feature, "sample_rate", node_find(map, "audio"), error);
    node_free(taken);
    return unique;
}
