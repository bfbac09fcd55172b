/* The server's listeners: which protocol is spoken at which of the config's addresses. A new source
 * that listens on a socket is added here. */
#pragma once

#include "net/net.h"
#include "source/mqtt/mqtt.h"

/* The config must outlive the net. */
bool listeners_bind(struct net *net, const struct config *config, struct mqtt_listener *mqtt,
                    struct error *error);
