#include "source/mqtt/peer.h"

#include <stdarg.h>
#include <stdio.h>

#include "ingest/hidden_tokens.h"
#include "util/log.h"
#include "util/log_limit.h"

#define OUTPUT_KEEP_BYTES (64 * KIB)
#define MESSAGE_MAX 512

void mqtt_peer_send(struct mqtt_peer *peer)
{
    struct buffer *output = mqtt_peer_output(peer);
    if (output->size > 0)
        connection_send(&peer->connection, buffer_slice(output));
    buffer_reset(output, OUTPUT_KEEP_BYTES);
}

/* A message is held twice: as a packet, and as an entry. */
uint32_t mqtt_peer_packet_max_bytes(const struct mqtt_peer *peer)
{
    size_t memory_bytes = budget_reservation_max(peer->connection.reservation.budget) / 2;
    return (uint32_t)MIN(MIN(mqtt_peer_config(peer)->limits.body_bytes, memory_bytes),
                         MQTT_VARINT_MAX);
}

/* The specifications allow a client one and a half times its keep-alive. */
void mqtt_peer_restart_deadline(struct mqtt_peer *peer)
{
    uint64_t wait_ms =
        peer->keep_alive_s > 0 ? 1500 * (uint64_t)peer->keep_alive_s : CONNECTION_NEVER_MS;
    if (peer->is_within_packet)
        wait_ms = MIN(wait_ms, mqtt_peer_config(peer)->limits.request_time_ms);
    if (connection_is_open(&peer->connection))
        connection_set_deadline(&peer->connection, wait_ms);
}

void mqtt_peer_hide_tokens(const struct mqtt_peer *peer, char *text)
{
    const struct config *config = mqtt_peer_config(peer);
    for (size_t i = 0; i < config->stream_count; i++)
        tokens_hide_in_message(config->streams[i], text);
}

void mqtt_peer_warn(const struct mqtt_peer *peer, enum mqtt_reason reason, const char *format, ...)
{
    if (!log_limit_allows(&mqtt_peer_listener(peer)->quiet_until_us[reason]))
        return;
    char message[MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    log_message(LEVEL_WARNING, "mqtt: client %s: %s", peer->name.text, message);
}

bool mqtt_peer_fail(struct mqtt_peer *peer, enum mqtt_reason reason, const char *format, ...)
{
    if (peer->connection.in_flight > 0) {
        connection_pause(&peer->connection);
        return false;
    }
    char message[MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    struct metrics *metrics = mqtt_peer_metrics(peer);
    metrics->mqtt_disconnects++;
    recent_add_about_client(&metrics->latest_disconnects, clock_wall_us(), peer->name.text,
                            "message", message);
    mqtt_peer_warn(peer, reason, "disconnected: %s", message);
    (peer->is_accepted ? mqtt_add_disconnect : mqtt_add_refusal)(
        mqtt_peer_output(peer), &peer->dialect, reason, slice_of_text(message));
    mqtt_peer_send(peer);
    connection_finish(&peer->connection);
    return false;
}
