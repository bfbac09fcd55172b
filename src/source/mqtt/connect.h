/* The beginning and the end of a client's stay: its CONNECT, its token, and its DISCONNECT. The
 * functions that take a packet's body return false if the packet is to stay in the input (peer.h).
 */
#pragma once

#include "source/mqtt/peer.h"

bool mqtt_take_connect(struct mqtt_peer *peer, struct slice body);
bool mqtt_take_disconnect(struct mqtt_peer *peer, struct slice body);

/* Whether any stream would take the client's messages, by the config that is in force now. If not,
 * it fails the peer. */
bool mqtt_check_admission(struct mqtt_peer *peer);

/* Before a peer that was accepted is freed. */
void mqtt_leave(struct mqtt_peer *peer);
