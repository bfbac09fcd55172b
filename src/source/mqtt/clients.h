/* The clients that are known by their ids, on all event loops. Any thread may call these.
 *
 * MQTT allows one connection for each id, so a new one takes over from the old. That is how a
 * device's dead connection goes away when it connects again.
 *
 * A client may also ask for its MQTT session to outlast the connection. A publisher at QoS 1 leaves
 * nothing in such a session, but some clients discard their unacknowledged messages unless they are
 * told that it is still present. So their ids are remembered for as long as they ask, also across a
 * restart (client_file.h). When there are too many, the longest absent are forgotten first. */
#pragma once

#include "config/config.h"
#include "entry/id.h"
#include "net/connection.h"

struct mqtt_clients;

struct mqtt_clients *mqtt_clients_new(const struct limits *limits);
/* Once all connections have left. */
void mqtt_clients_free(struct mqtt_clients *clients);

/* An id is a client's own only among those with the same token, or any sender could throw out any
 * other. */
struct id mqtt_clients_key(const struct mqtt_clients *clients, struct slice token,
                           struct slice client_id);

/* Interrupts the connection that has had the key so far. Returns whether an earlier connection's
 * session is still there. `session_expiry_s` is how long the new one is to outlast this connection.
 */
bool mqtt_clients_join(struct mqtt_clients *clients, struct id key, struct connection *connection,
                       uint32_t session_expiry_s, uint64_t now_ms);
/* Call it before a connection that has joined is freed. */
void mqtt_clients_leave(struct mqtt_clients *clients, struct id key,
                        const struct connection *connection, uint32_t session_expiry_s,
                        uint64_t now_ms);

/* For client_file.h. */

/* Grows whenever a lasting session begins or is ended, but not when its client comes and goes. */
uint64_t mqtt_clients_change_count(const struct mqtt_clients *clients);
/* Adds the sessions that last, and the secret that their keys need. */
void mqtt_clients_save(struct mqtt_clients *clients, struct buffer *to, uint64_t now_ms);
/* Before any other call. Each of the saved clients counts as having left just now. */
void mqtt_clients_restore(struct mqtt_clients *clients, struct cursor *from, uint64_t now_ms);
