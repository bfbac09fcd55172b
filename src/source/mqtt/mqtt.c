#include "source/mqtt/mqtt.h"

#include <inttypes.h>

#include "net/connection_request.h"
#include "source/http/reply.h"
#include "source/mqtt/connect.h"
#include "source/mqtt/publish.h"
#include "util/alloc.h"

/* For all packets but PUBLISH. It is also all that a peer can make us hold before it has shown a
 * token. */
#define CONTROL_PACKET_MAX (64 * KIB)
/* Enough of a PUBLISH for the longest topic, its id, and the start of its payload. */
#define PUBLISH_START_BYTES (65 * KIB)
#define FLAGS_QOS(flags) ((flags) >> 1 & 3)
#define TLS_HANDSHAKE_RECORD 0x16

struct mqtt_listener *mqtt_listener_new(const struct config *config)
{
    struct mqtt_listener *listener = alloc_zeroed(1, sizeof *listener);
    listener->clients = mqtt_clients_new(&config->limits);
    return listener;
}

void mqtt_listener_start(struct mqtt_listener *listener, const struct config *config)
{
    if (config->mqtt.is_on)
        listener->client_file = mqtt_client_file_open(config->data_dir, listener->clients);
}

void mqtt_listener_stop(struct mqtt_listener *listener)
{
    mqtt_client_file_close(listener->client_file);
    listener->client_file = NULL;
}

void mqtt_listener_free(struct mqtt_listener *listener)
{
    mqtt_clients_free(listener->clients);
    free(listener);
}

/* Packets. These return false if the packet stays in the input. */

static bool take_subscription(struct mqtt_peer *peer, enum mqtt_type type, struct slice body)
{
    struct mqtt_subscription subscription;
    struct mqtt_fault fault =
        mqtt_read_subscription(peer->dialect.version, type, body, &subscription);
    if (fault.reason)
        return mqtt_peer_fail_for(peer, fault);
    mqtt_add_no_subscription(mqtt_peer_output(peer), &peer->dialect, type, &subscription);
    mqtt_peer_send(peer);
    return true;
}

static bool take_ping(struct mqtt_peer *peer, struct slice body)
{
    if (body.size > 0)
        return mqtt_peer_fail(peer, MQTT_MALFORMED, "a PINGREQ is not empty");
    mqtt_add_pingresp(mqtt_peer_output(peer), &peer->dialect);
    mqtt_peer_send(peer);
    return true;
}

static bool take_packet(struct mqtt_peer *peer, const struct mqtt_header *header, struct slice body,
                        bool is_too_large)
{
    switch (header->type) {
    case MQTT_PUBLISH:
        return mqtt_take_publish(peer, header->flags, body, is_too_large);
    case MQTT_CONNECT:
        return mqtt_take_connect(peer, body);
    case MQTT_DISCONNECT:
        return mqtt_take_disconnect(peer, body);
    case MQTT_PINGREQ:
        return take_ping(peer, body);
    default:
        return take_subscription(peer, header->type, body);
    }
}

/* Framing */

static bool refuse_first_byte(struct mqtt_peer *peer, uint8_t byte)
{
    const char *hint = byte == TLS_HANDSHAKE_RECORD ? "a TLS handshake, but the config has no `tls`"
                       : byte >= 'A' && byte <= 'Z'
                           ? "text; HTTP goes to listen.http, and WebSocket is not supported"
                           : "something else";
    return mqtt_peer_fail(peer, MQTT_PROTOCOL_ERROR, "expected a CONNECT first, got %s", hint);
}

/* MQTT 3.1.1 cannot tell a client the maximum. If its connection were closed, it would send the
 * same message again for ever, and none after it. So such a message is rejected and acknowledged.
 */
static bool may_be_too_large(const struct mqtt_peer *peer, const struct mqtt_header *header)
{
    return peer->dialect.version == MQTT_3_1_1 && header->type == MQTT_PUBLISH &&
           FLAGS_QOS(header->flags) == 1;
}

static size_t packet_max_bytes(const struct mqtt_peer *peer, const struct mqtt_header *header)
{
    return header->type == MQTT_PUBLISH ? mqtt_peer_packet_max_bytes(peer) : CONTROL_PACKET_MAX;
}

static bool read_header(struct mqtt_peer *peer, struct slice input, struct mqtt_header *header)
{
    struct mqtt_fault fault = mqtt_read_header(input, header);
    if (!peer->is_accepted && (header->type != MQTT_CONNECT || header->flags != 0))
        return refuse_first_byte(peer, input.data[0]);
    if (fault.reason)
        return mqtt_peer_fail_for(peer, fault);
    return header->packet_bytes <= packet_max_bytes(peer, header) ||
           may_be_too_large(peer, header) ||
           mqtt_peer_fail(
               peer, MQTT_TOO_LARGE, "a packet of %zu bytes is larger than the maximum of %zu%s",
               header->packet_bytes, packet_max_bytes(peer, header),
               header->type == MQTT_PUBLISH ? ", from limits.body and limits.memory" : "");
}

static void consume(struct mqtt_peer *peer, struct slice *input, size_t size)
{
    size_t here = MIN(size, input->size);
    *input = slice_of(input->data + here, input->size - here);
    peer->skipped_bytes = size - here;
    if (peer->skipped_bytes > 0)
        return;
    peer->is_within_packet = false;
    mqtt_peer_restart_deadline(peer);
}

/* Returns false if it needs more input. Otherwise it has taken some, or made the connection busy.
 */
static bool take_input(struct mqtt_peer *peer, struct slice *input)
{
    struct connection *connection = &peer->connection;
    struct mqtt_header header;
    connection->expected_bytes = 0;
    if (input->size == 0)
        return false;
    if (peer->skipped_bytes > 0) {
        consume(peer, input, peer->skipped_bytes);
        return true;
    }
    if (!read_header(peer, *input, &header))
        return true;
    if (header.header_bytes == 0)
        return false;
    bool is_too_large = header.packet_bytes > packet_max_bytes(peer, &header);
    size_t size =
        is_too_large ? MIN(header.packet_bytes, PUBLISH_START_BYTES) : header.packet_bytes;
    bool waits = connection_request_should_wait(connection, size);
    if (!waits && input->size < size) {
        connection->expected_bytes = size;
        return false;
    }
    peer->is_within_packet = false;
    if (waits)
        connection_pause(connection);
    else if (take_packet(peer, &header,
                         slice_between(input->data + header.header_bytes, input->data + size),
                         is_too_large))
        consume(peer, input, header.packet_bytes);
    return true;
}

/* The protocol */

static bool check_not_taken_over(struct mqtt_peer *peer)
{
    return !connection_is_interrupted(&peer->connection) || peer->is_leaving ||
           mqtt_peer_fail(peer, MQTT_TAKEN_OVER,
                          "a new connection has the same client id; if this keeps happening, two "
                          "devices share it");
}

static void receive(struct connection *connection, struct slice *input)
{
    struct mqtt_peer *peer = mqtt_peer_of(connection);
    if (!check_not_taken_over(peer) || !mqtt_retry_refused(peer))
        return;
    while (connection_is_ready(connection)) {
        if (take_input(peer, input))
            continue;
        if (!peer->is_within_packet && input->size + peer->skipped_bytes > 0) {
            peer->is_within_packet = true;
            mqtt_peer_restart_deadline(peer);
        }
        return;
    }
}

static void expire(struct connection *connection)
{
    struct mqtt_peer *peer = mqtt_peer_of(connection);
    if (!check_not_taken_over(peer))
        return;
    if (peer->is_within_packet)
        mqtt_peer_fail(peer, MQTT_KEEP_ALIVE_TIMEOUT,
                       "%s did not arrive within the keep-alive or limits.request_time",
                       peer->is_accepted ? "the rest of a packet" : "the CONNECT");
    else
        mqtt_peer_fail(peer, MQTT_KEEP_ALIVE_TIMEOUT,
                       "it was silent for 1.5 times its keep-alive of %" PRIu32 "s",
                       peer->keep_alive_s);
}

static void cut_short(struct connection *connection)
{
    mqtt_peer_fail(mqtt_peer_of(connection), MQTT_MALFORMED,
                   "the connection ended in the middle of a packet");
}

static void starve(struct connection *connection)
{
    mqtt_peer_fail(mqtt_peer_of(connection), MQTT_SERVER_BUSY, MEMORY_REFUSAL);
}

static void start(struct connection *connection)
{
    struct mqtt_peer *peer = mqtt_peer_of(connection);
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    getpeername(connection->descriptor, (struct sockaddr *)&address, &size);
    uv_ip_name((struct sockaddr *)&address, peer->name.text, sizeof peer->name.text);
    peer->is_within_packet = true;
    mqtt_peer_restart_deadline(peer);
}

static void release(struct connection *connection)
{
    struct mqtt_peer *peer = mqtt_peer_of(connection);
    mqtt_drop_refused(peer);
    mqtt_aliases_release(&peer->aliases);
    if (peer->is_accepted)
        mqtt_leave(peer);
}

/* It has no busy reply: that would have to be in the client's version, which only a CONNECT tells.
 */
const struct protocol mqtt_protocol = {
    .size = sizeof(struct mqtt_peer),
    .in_flight_max = MQTT_IN_FLIGHT_MAX,
    .start = start,
    .receive = receive,
    .expire = expire,
    .starve = starve,
    .cut_short = cut_short,
    .release = release,
    .add_tls_required_reply = http_add_tls_required,
};
