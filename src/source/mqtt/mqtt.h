/* The MQTT source: the half of a broker that publishers see, in MQTT 3.1.1 and 5. docs/mqtt.md says
 * how it behaves.
 *
 *   mqtt.c                     cuts the input into packets, and hands each to its handler
 *   connect.h, publish.h       handle a client's stay, and its messages
 *   peer.h, aliases.h          hold one connection's state
 *   clients.h, client_file.h   know the clients of all connections by their ids
 *   packets.h, replies.h       read and write packets, and know nothing else
 *
 * A handler either takes its packet, or makes the connection busy and leaves the packet in the
 * input, to be offered again. That is how it waits for the backend, for memory, and for the PUBACKs
 * that must go out before the connection is closed. */
#pragma once

#include "config/config.h"
#include "net/connection.h"

extern const struct protocol mqtt_protocol;

/* The protocol's context, which must outlive its connections. */
struct mqtt_listener;

struct mqtt_listener *mqtt_listener_new(const struct config *config);
/* These enclose the time in which there are connections. The process must own data_dir for all of
 * it. Stopping is harmless if it has not started. */
void mqtt_listener_start(struct mqtt_listener *listener, const struct config *config);
void mqtt_listener_stop(struct mqtt_listener *listener);
void mqtt_listener_free(struct mqtt_listener *listener);
