#include "config/stream_checks.h"

#include "config/values.h"
#include "schema/stream.h"
#include "util/text.h"

static const struct feature *find_reader(const struct feature *features, size_t count,
                                         const char *field)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < features[i].from_count; j++)
            if (strcmp(features[i].from[j], field) == 0)
                return &features[i];
    return NULL;
}

bool check_steps_at(struct setting setting, struct error *error)
{
    const struct stream *stream = setting.target;
    const char *field = stream->steps_at;
    if (strcmp(field, "_end") == 0 || strcmp(field, FEATURE_FROM_RECEIVED) == 0)
        return node_fail(setting.node, error, "%s has another meaning; name another field", field);
    const struct feature *reader = find_reader(&stream->key, 1, field);
    if (!reader)
        reader = find_reader(stream->context, stream->context_count, field);
    return !reader ||
           node_fail(setting.node, error, "%s is read from that field; name another", reader->name);
}

static bool check_id_field(const struct stream *stream, const char *field, const struct node *node,
                           struct error *error)
{
    const char *fault = NULL;
    if (find_reader(&stream->key, 1, field))
        fault = "is the session key, which all events of a session share";
    else if (strcmp(field, FEATURE_FROM_RECEIVED) == 0)
        fault = "is the time of arrival, which a retry does not repeat";
    else if (strcmp(field, "_end") == 0 || strcmp(field, stream->steps_at) == 0)
        fault = "has another meaning";
    return !fault ||
           node_fail(node, error, "%s %s; name a field that identifies the event, such as event_id",
                     text_excerpt(slice_of_text(field)).text, fault);
}

bool check_dedupe_by(struct setting setting, struct error *error)
{
    const struct stream *stream = setting.target;
    const struct node *node = setting.node;
    const struct feature *feature = stream_find_key_or_feature(stream, node->text);
    if (!feature)
        return check_id_field(stream, node->text, node, error);
    if (feature->rank > 0)
        return node_fail(node, error, "%s has a shape; name a feature of one value", feature->name);
    if (feature->is_held)
        return node_fail(node, error,
                         "%s is held, so a value that came back would be dropped as a duplicate; "
                         "name a field that identifies the event, such as event_id",
                         feature->name);
    for (size_t i = 0; i < feature->from_count; i++)
        if (!check_id_field(stream, feature->from[i], node, error))
            return false;
    return true;
}

bool check_close(struct setting setting, struct error *error)
{
    const struct close_rules *close = &((const struct stream *)setting.target)->close;
    return close->min_steps <= close->max_steps ||
           node_fail(node_find(setting.node, "min_steps"), error,
                     "this is above max_steps (%s), so every sequence would be incomplete",
                     node_find(setting.node, "max_steps")->text);
}

/* A value that the feature would reject could never end a session. */
static bool check_end_values(const struct feature *feature, const struct node *node,
                             struct error *error)
{
    if (feature->rank > 0)
        return node_fail(node, error, "%s has a shape; name a feature of one value", feature->name);
    struct buffer payload = {0};
    bool valid = true;
    for (size_t i = 0; valid && i < keys_value_count(node); i++)
        valid = value_encode(feature, keys_value(node, i), &payload, error);
    buffer_free(&payload);
    return valid;
}

static bool check_end_rule(const struct stream *stream, const struct node *node,
                           struct error *error)
{
    if (!node->key[0] || strcmp(node->key, stream->key.name) == 0 ||
        strcmp(node->key, stream->steps_at) == 0)
        return node_fail(node, error, "name a feature or field that says what happened");
    if (keys_value_count(node) == 0)
        return node_expected(node, "values such as [purchase, logout]", error);
    const struct feature *feature = stream_find_feature(stream, node->key);
    return !feature || check_end_values(feature, node, error);
}

bool check_when(struct setting setting, struct error *error)
{
    for (size_t i = 0; i < setting.node->count; i++)
        if (!check_end_rule(setting.target, setting.node->items[i], error))
            return false;
    return true;
}

static bool check_skip_rule(const struct stream *stream, const struct node *node,
                            struct error *error)
{
    const char *name = node->key;
    if (!name[0] || strcmp(name, "_end") == 0 || strcmp(name, FEATURE_FROM_RECEIVED) == 0 ||
        strcmp(name, stream->steps_at) == 0)
        return node_fail(node, error, "name a feature or field that tells which events to skip");
    if (keys_value_count(node) == 0)
        return node_expected(node, "values such as [heartbeat, ping]", error);
    const struct feature *feature = stream_find_feature(stream, name);
    if (feature &&
        (feature->rank > 0 || feature_is_gathered(feature) || feature->type == FEATURE_BYTES))
        return node_fail(node, error, "%s is not one number or text from one field; name another",
                         feature->name);
    return true;
}

bool check_skip(struct setting setting, struct error *error)
{
    for (size_t i = 0; i < setting.node->count; i++)
        if (!check_skip_rule(setting.target, setting.node->items[i], error))
            return false;
    return true;
}
