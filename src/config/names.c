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

/* The same for the feature's name with a suffix. `what` is a format for the feature's name. */
static bool take_derived(struct node *taken, const struct feature *feature, const char *suffix,
                         const struct node *by, const char *what, struct error *error)
{
    char *name = alloc_format("%s_%s", feature->name, suffix);
    bool is_free = take(taken, name, by, alloc_format(what, feature->name), error);
    free(name);
    return is_free;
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
    return !is_step || feature->rank < 2 || feature->dims[0] ||
           take_derived(taken, feature, "shape", node, "the shape of %s", error);
}

bool names_check_unique(const struct stream *stream, const struct node *map, struct error *error)
{
    struct node *taken = node_new(NODE_MAP, 0);
    bool unique = take(taken, stream->key.name, node_find(map, "session_key"),
                       alloc_text("the session key"), error);
    for (size_t i = 0; unique && i < stream->context_count; i++)
        unique = take_feature(taken, &stream->context[i], node_find(map, "context"), error);
    const struct node *steps = node_find(map, "steps");
    for (size_t i = 0; unique && i < stream->step_count; i++)
        unique = take_feature(taken, &stream->steps[i], steps, error);
    for (size_t i = 0; unique && i < stream->step_count; i++) {
        const struct feature *step = &stream->steps[i];
        if (stream->output.is_flat && step->is_ragged)
            unique = take_derived(taken, step, "lengths", node_find(steps, step->name),
                                  "the lengths of %s in a flat record", error);
    }
    static const char *const audio_suffixes[] = {"padding", "sample_rate"};
    for (size_t i = 0; unique && stream->audio.feature && i < COUNT_OF(audio_suffixes); i++)
        unique = take_derived(taken, stream->audio.feature, audio_suffixes[i],
                              node_find(map, "audio"), "what audio adds for %s", error);
    node_free(taken);
    return unique;
}
