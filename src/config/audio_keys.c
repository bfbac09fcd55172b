#include "config/audio_keys.h"

#include "config/names.h"
#include "schema/stream.h"

static bool read_feature(struct setting setting, struct error *error)
{
    struct stream *stream = setting.field;
    const struct node *node = setting.node;
    if (node->kind != NODE_SCALAR ||
        !node_find(node_find(node->parent->parent, "steps"), node->text))
        return node_expected(node, "the name of a feature under steps", error);
    const struct feature *feature = stream->audio.feature = stream_find_feature(stream, node->text);
    return (feature->type == FEATURE_FLOAT && !feature->is_ragged && feature->rank >= 1 &&
            feature->rank <= 2) ||
           node_fail(node, error,
                     "%s must be a float with the shape [samples] or [samples, channels]",
                     feature->name);
}

static const struct key audio_keys[] = {
    {"feature", .read = read_feature, .required = "wave"},
    {"sample_rate", .read = read_count, .offset = offsetof(struct stream, audio.sample_rate),
     .required = "16000", KEY_RANGE(1, 10000000)},
    {"channels", .read = read_count, .offset = offsetof(struct stream, audio.channels),
     KEY_RANGE(1, 1024)},
    {"convert", .read = read_boolean, .offset = offsetof(struct stream, audio.converts),
     .is_unlogged = true},
    {0},
};

/* Samples make steps by themselves, in the order in which they come. */
static bool check_steps(const struct stream *stream, const struct node *node, struct error *error)
{
    if (stream->order_by)
        return node_fail(node, error, "samples keep their order of arrival; remove order_by");
    for (size_t i = 0; i < stream->step_count; i++)
        if (&stream->steps[i] != stream->audio.feature && !stream->steps[i].has_default)
            return node_fail(node, error,
                             "samples bring no value for the step feature %s; give it a default, "
                             "or move it to context",
                             stream->steps[i].name);
    const struct feature *feature = stream->audio.feature;
    if (feature->is_held)
        return node_fail(node, error, "each step has samples of its own; remove `hold` from %s",
                         feature->name);
    return (!feature->min.is_set && !feature->max.is_set && feature->missing_count == 0) ||
           node_fail(node, error, "samples are not checked; remove min, max and missing from %s",
                     feature->name);
}

bool read_audio(struct setting setting, struct error *error)
{
    struct stream *stream = setting.field;
    struct audio *audio = &stream->audio;
    if (!keys_read(audio_keys, setting.node, stream, error))
        return false;
    for (const struct key *key = audio_keys; key->name; key++)
        if (key->is_unlogged)
            node_remove(setting.node, key->name);
    const struct feature *feature = audio->feature;
    uint64_t channels = feature->rank == 2 ? (uint64_t)feature->shape[1] : 1;
    if (audio->channels != 0 && audio->channels != channels)
        return node_fail(node_find(setting.node, "channels"), error,
                         "this does not match %s; write its shape as [%lld, %llu]", feature->name,
                         (long long)feature->shape[0], (unsigned long long)audio->channels);
    audio->channels = channels;
    return check_steps(stream, setting.node, error) &&
           names_check_unique(stream, setting.node->parent, error);
}
