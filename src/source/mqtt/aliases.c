#include "source/mqtt/aliases.h"

#include "util/alloc.h"

static bool set_topic(struct mqtt_aliases *aliases, struct connection *connection, size_t index,
                      struct slice topic)
{
    char *old = aliases->topics ? aliases->topics[index] : NULL;
    if (old && slice_is(topic, old))
        return true;
    size_t others_bytes = aliases->topics ? aliases->bytes - (old ? strlen(old) + 1 : 0)
                                          : MQTT_ALIAS_MAX * sizeof *aliases->topics;
    if (!connection_set_lasting_bytes(connection, others_bytes + topic.size + 1))
        return false;
    aliases->bytes = others_bytes + topic.size + 1;
    if (!aliases->topics)
        aliases->topics = alloc_zeroed(MQTT_ALIAS_MAX, sizeof *aliases->topics);
    free(old);
    aliases->topics[index] = alloc_text_of(topic);
    return true;
}

struct mqtt_fault mqtt_aliases_apply(struct mqtt_aliases *aliases, struct connection *connection,
                                     struct mqtt_publish *publish)
{
    size_t index = publish->alias - 1U;
    if (publish->alias > MQTT_ALIAS_MAX)
        return (struct mqtt_fault){MQTT_BAD_ALIAS, "a topic alias is above the maximum"};
    if (publish->topic.size > 0 && !set_topic(aliases, connection, index, publish->topic))
        return (struct mqtt_fault){MQTT_QUOTA_EXCEEDED,
                                   "limits.memory leaves no room for another topic alias"};
    if (!aliases->topics || !aliases->topics[index])
        return (struct mqtt_fault){MQTT_PROTOCOL_ERROR, "a topic alias is used before it is set"};
    publish->topic = slice_of_text(aliases->topics[index]);
    return (struct mqtt_fault){0};
}

void mqtt_aliases_release(struct mqtt_aliases *aliases)
{
    for (size_t i = 0; aliases->topics && i < MQTT_ALIAS_MAX; i++)
        free(aliases->topics[i]);
    free(aliases->topics);
}
