#include "config/mqtt_keys.h"

#include "schema/topic.h"

static bool read_topics(struct setting setting, struct error *error)
{
    const struct stream *stream = setting.target;
    struct names *topics = setting.field;
    if (!keys_copy_values(setting.node, &topics->items, &topics->count, error))
        return false;
    for (size_t i = 0; i < topics->count; i++) {
        const struct node *node = keys_value(setting.node, i);
        if (!topic_pattern_check(topics->items[i], error))
            return node_blame(node, error);
        if (topic_pattern_has_name(topics->items[i], slice_of_text(stream->steps_at)))
            return node_fail(node, error, "{%s} is the stream's steps_at; choose another name",
                             stream->steps_at);
        for (size_t j = 0; j < i; j++)
            if (topic_patterns_overlap(topics->items[i], topics->items[j]))
                return node_fail(node, error, "%s overlaps %s, and a topic may match only one",
                                 topics->items[i], topics->items[j]);
    }
    return true;
}

const struct key mqtt_keys[] = {
    {"topic", .read = read_topics, .offset = offsetof(struct stream, access.topics),
     .required = "\"plant/{device}/imu\""},
    {0},
};

static bool check_against(const char *pattern, const struct stream *other, const struct node *node,
                          struct error *error)
{
    const struct names *topics = &other->access.topics;
    for (size_t i = 0; i < topics->count; i++)
        if (topic_patterns_overlap(pattern, topics->items[i]))
            return node_fail(node, error,
                             "%s overlaps %s of stream %s, and a topic can go to only one stream",
                             pattern, topics->items[i], other->name);
    return true;
}

bool mqtt_keys_check_overlap(const struct config *config, const struct access *access,
                             const struct node *node, struct error *error)
{
    const struct node *list = node_find(node_find(node, "mqtt"), "topic");
    for (size_t i = 0; i < access->topics.count; i++)
        for (size_t j = 0; j < config->stream_count; j++)
            if (!check_against(access->topics.items[i], config->streams[j], keys_value(list, i),
                               error))
                return false;
    return true;
}
