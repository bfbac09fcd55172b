/* Topic aliases: in MQTT 5 a client may give a topic a number, and then send only the number. They
 * last as long as their connection, which pays for them. */
#pragma once

#include "net/connection.h"
#include "source/mqtt/packets.h"

#define MQTT_ALIAS_MAX 64

/* A zeroed struct has none. */
struct mqtt_aliases {
    char **topics; /* NULL until the first is set */
    size_t bytes;
};

/* For a message that has an alias: notes its topic, or else fills that in. Doing it twice is
 * harmless. */
struct mqtt_fault mqtt_aliases_apply(struct mqtt_aliases *aliases, struct connection *connection,
                                     struct mqtt_publish *publish);
void mqtt_aliases_release(struct mqtt_aliases *aliases);
