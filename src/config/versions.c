#include "config/versions.h"

#include <inttypes.h>

static size_t feature_count(const struct stream *stream)
{
    return stream->context_count + stream->step_count;
}

/* The context, and then the steps. */
static const struct feature *feature_at(const struct stream *stream, size_t index)
{
    return index < stream->context_count ? &stream->context[index]
                                         : &stream->steps[index - stream->context_count];
}

static const char *section_of(const struct stream *stream, const struct feature *feature)
{
    for (size_t i = 0; i < stream->context_count; i++)
        if (feature == &stream->context[i])
            return "context";
    return "steps";
}

static bool blame(const struct stream *stream, const struct feature *feature, struct error *error)
{
    return error_prefix(error, "streams.%s.%s.%s", stream->name, section_of(stream, feature),
                        feature->name);
}

/* As in float[2, 3]. */
static void append_layout(struct error *error, const struct feature *feature)
{
    error_append(error, "%s", feature_type_name(feature->type));
    for (size_t i = 0; i < feature->rank; i++)
        error_append(error, "%s%" PRId64 "%s", i == 0 ? "[" : ", ", feature->shape[i],
                     i + 1 == feature->rank ? "]" : "");
}

static bool check_key(const struct stream *stream, const struct stream *earlier,
                      struct error *error)
{
    const struct feature *key = &stream->key;
    return (strcmp(key->name, earlier->key.name) == 0 && key->type == earlier->key.type) ||
           error_set(error,
                     "streams.%s.session_key: this is %s (%s), but was %s (%s) in version %" PRIu64
                     "; change it back, or give the stream a new name",
                     stream->name, key->name, feature_type_name(key->type), earlier->key.name,
                     feature_type_name(earlier->key.type), earlier->version);
}

/* Samples that wait in open sessions must go on to the same feature, at the same rate. */
static bool check_audio(const struct stream *stream, const struct stream *latest,
                        struct error *error)
{
    const struct audio *is = &stream->audio;
    const struct audio *was = &latest->audio;
    if (!was->feature)
        return !is->feature || stream->version > latest->version ||
               error_set(
                   error,
                   "streams.%s.audio: this was added, and adds context; write `version: %" PRIu64
                   "`",
                   stream->name, latest->version + 1);
    return (is->feature && strcmp(is->feature->name, was->feature->name) == 0 &&
            is->sample_rate == was->sample_rate) ||
           error_set(error,
                     "streams.%s.audio: this was %s at %" PRIu64 " Hz in version %" PRIu64
                     "; change it back, or give the stream a new name",
                     stream->name, was->feature->name, was->sample_rate, latest->version);
}

/* A feature keeps its section, type and shape for good, even if some versions lacked it. */
static bool check_layout(const struct stream *stream, const struct feature *feature,
                         const struct stream *earlier, struct error *error)
{
    const struct feature *was = stream_find_feature(earlier, feature->name);
    if (!was)
        return true;
    if (strcmp(section_of(stream, feature), section_of(earlier, was)) != 0) {
        error_set(error, "this was under %s", section_of(earlier, was));
    } else if (!feature_same_layout(feature, was)) {
        error_set(error, "the %s is ", feature->type != was->type ? "type" : "shape");
        append_layout(error, feature);
        error_append(error, ", but was ");
        append_layout(error, was);
    } else {
        return true;
    }
    error_append(error, " in version %" PRIu64 "; change it back, or give the feature a new name",
                 earlier->version);
    return blame(stream, feature, error);
}

static bool have_same_dims(const struct feature *a, const struct feature *b)
{
    if (!a->dims[0] || !b->dims[0])
        return a->dims[0] == b->dims[0];
    for (size_t i = 0; i < a->rank; i++)
        if (strcmp(a->dims[i], b->dims[i]) != 0)
            return false;
    return true;
}

/* Describes a change that needs a new version. Returns NULL if there is none. */
static const char *difference(const struct feature *feature, const struct feature *was)
{
    if (!was)
        return "this feature was added";
    if (feature->has_default != was->has_default)
        return feature->has_default ? "a default was added" : "the default was removed";
    if (!slice_equal(buffer_slice(&feature->default_payload), buffer_slice(&was->default_payload)))
        return "the default was changed";
    if (feature->is_held != was->is_held)
        return feature->is_held ? "`hold` was added" : "`hold` was removed";
    return have_same_dims(feature, was) ? NULL : "the dims were changed";
}

static bool ask_for_version(const struct stream *owner, const struct feature *feature,
                            const char *what, struct error *error)
{
    error_set(error, "%s, but the version is still %" PRIu64 "; write `version: %" PRIu64 "`", what,
              owner->version, owner->version + 1);
    return blame(owner, feature, error);
}

static bool ask_for_stream_version(const struct stream *stream, const char *key, const char *what,
                                   struct error *error)
{
    return error_set(error,
                     "streams.%s.%s: %s, but the version is still %" PRIu64
                     "; write `version: %" PRIu64 "`",
                     stream->name, key, what, stream->version, stream->version + 1);
}

static bool check_unchanged(const struct stream *stream, const struct stream *latest,
                            struct error *error)
{
    if (stream_has_window(stream) != stream_has_window(latest))
        return ask_for_stream_version(
            stream, "window", stream_has_window(stream) ? "this was added" : "this was removed",
            error);
    for (size_t i = 0; i < feature_count(stream); i++) {
        const struct feature *feature = feature_at(stream, i);
        const char *what = difference(feature, stream_find_feature(latest, feature->name));
        if (what)
            return ask_for_version(stream, feature, what, error);
    }
    for (size_t i = 0; i < feature_count(latest); i++)
        if (!stream_find_feature(stream, feature_at(latest, i)->name))
            return ask_for_version(latest, feature_at(latest, i), "this feature was removed",
                                   error);
    /* A logged row that sets held values has the order_by feature of its time, and no other. */
    return stream->held_count == 0 || stream_orders_alike(stream, latest) ||
           ask_for_stream_version(stream, "order_by", "this was changed beside held features",
                                  error);
}

static bool check_additions(const struct stream *stream, const struct stream *latest,
                            struct error *error)
{
    for (size_t i = 0; i < feature_count(stream); i++) {
        const struct feature *feature = feature_at(stream, i);
        if (feature->has_default || stream_find_feature(latest, feature->name))
            continue;
        error_set(error,
                  "this feature was added after version %" PRIu64
                  ", so open sessions lack it; give it a `default`",
                  latest->version);
        if (stream->version == latest->version)
            error_append(error, ", and write `version: %" PRIu64 "`", latest->version + 1);
        return blame(stream, feature, error);
    }
    return true;
}

bool versions_check(const struct stream *stream, const struct stream *const *earlier, size_t count,
                    struct error *error)
{
    if (count == 0)
        return true;
    const struct stream *latest = earlier[count - 1];
    if (stream->version < latest->version)
        return error_set(error,
                         "streams.%s.version: this is %" PRIu64 ", but version %" PRIu64
                         " has been used; to go back to an earlier schema, write it with "
                         "`version: %" PRIu64 "`",
                         stream->name, stream->version, latest->version, latest->version + 1);
    if (!check_key(stream, latest, error) || !check_audio(stream, latest, error))
        return false;
    for (size_t version = count; version-- > 0;)
        for (size_t i = 0; i < feature_count(stream); i++)
            if (!check_layout(stream, feature_at(stream, i), earlier[version], error))
                return false;
    return check_additions(stream, latest, error) &&
           (stream->version > latest->version || check_unchanged(stream, latest, error));
}
