/* A peer: one MQTT connection's state, and what all its packets need: replies, the deadline, and
 * ending with a reason. Private to this folder. */
#pragma once

#include "backend/queue.h"
#include "net/connection.h"
#include "source/mqtt/aliases.h"
#include "source/mqtt/client_file.h"
#include "source/mqtt/replies.h"
#include "util/text.h"

/* Messages that wait for their sync, which MQTT 5 calls the Receive Maximum. */
#define MQTT_IN_FLIGHT_MAX 256

/* What the connections of a listener share. */
struct mqtt_listener {
    struct mqtt_clients *clients;
    struct mqtt_client_file *client_file; /* or NULL */
    /* For the log. Each reason has its own, so that a frequent one cannot hide a rare one. */
    _Atomic uint64_t quiet_until_us[MQTT_REASON_LIMIT];
};

struct mqtt_peer {
    struct connection connection;
    struct excerpt name; /* for messages: the client's id, or else its address */

    /* From the CONNECT. */
    bool is_accepted;
    bool is_leaving; /* its DISCONNECT is next */
    struct mqtt_dialect dialect;
    struct id key; /* among the listener's clients */
    uint32_t keep_alive_s;
    uint32_t session_expiry_s;
    size_t token_size;
    uint8_t token[ACCESS_TOKEN_MAX];

    bool is_within_packet; /* the deadline is for the rest of a packet, or for the CONNECT */
    size_t skipped_bytes;  /* still to come, of a packet that is too large */

    struct mqtt_aliases aliases;
    struct queue refused;  /* messages that are to be submitted again, in order */
    bool is_broken;        /* the backend's: see submission.h */
    unsigned memory_waits; /* of the next message */
};

static inline struct mqtt_peer *mqtt_peer_of(struct connection *connection)
{
    return CONTAINER_OF(connection, struct mqtt_peer, connection);
}

static inline struct mqtt_listener *mqtt_peer_listener(const struct mqtt_peer *peer)
{
    return (struct mqtt_listener *)peer->connection.group->context;
}

/* The config that is in force now. */
static inline const struct config *mqtt_peer_config(const struct mqtt_peer *peer)
{
    return peer->connection.worker->decoders->config;
}

static inline struct metrics *mqtt_peer_metrics(const struct mqtt_peer *peer)
{
    return peer->connection.worker->decoders->metrics;
}

static inline struct slice mqtt_peer_token(const struct mqtt_peer *peer)
{
    return slice_of(peer->token, peer->token_size);
}

/* Where packets are added, for mqtt_peer_send(). */
static inline struct buffer *mqtt_peer_output(struct mqtt_peer *peer)
{
    return &peer->connection.worker->reply;
}

void mqtt_peer_send(struct mqtt_peer *peer);

/* The largest PUBLISH that is read. */
uint32_t mqtt_peer_packet_max_bytes(const struct mqtt_peer *peer);

/* Starts the wait for the next packet or, if one has begun, for the rest of it. */
void mqtt_peer_restart_deadline(struct mqtt_peer *peer);

/* Hides the tokens of all streams in text that is to be shown. */
void mqtt_peer_hide_tokens(const struct mqtt_peer *peer, char *text);
/* Logs a message about the client, unless there has been one for this reason lately. */
void mqtt_peer_warn(const struct mqtt_peer *peer, enum mqtt_reason reason, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Ends the connection, and tells the client and the operator why.
 *
 * Earlier messages must get their PUBACKs first. So while any is in flight, this only pauses the
 * connection. The caller leaves the packet at fault in the input, and meets it again when that is
 * next offered. It returns false, for `return mqtt_peer_fail(...)` where true takes the packet. */
bool mqtt_peer_fail(struct mqtt_peer *peer, enum mqtt_reason reason, const char *format, ...)
    PRINTF_LIKE(3, 4);

static inline bool mqtt_peer_fail_for(struct mqtt_peer *peer, struct mqtt_fault fault)
{
    return mqtt_peer_fail(peer, fault.reason, "%s", fault.message);
}
