/* Writes the packets that seqd sends. Each function adds one whole packet to a buffer, or nothing
 * if the client's version has no such packet, or if it is larger than the client takes.
 *
 * An explanation is for people, and may be empty. It is left out where it does not fit. Pure. */
#pragma once

#include "source/mqtt/packets.h"

/* What a client's CONNECT said about the replies that it takes. */
struct mqtt_dialect {
    enum mqtt_version version; /* 0 if it is not known */
    uint32_t packet_max_bytes;
    bool wants_explanations;
};

/* What an accepted client is told. MQTT 3.1.1 has only the first. */
struct mqtt_terms {
    bool is_session_present;
    uint16_t in_flight_max;
    uint16_t alias_max;
    uint32_t packet_max_bytes;
    struct slice assigned_id; /* empty if the client has its own */
};

void mqtt_add_acceptance(struct buffer *to, const struct mqtt_dialect *dialect,
                         const struct mqtt_terms *terms);
/* A CONNACK that refuses. */
void mqtt_add_refusal(struct buffer *to, const struct mqtt_dialect *dialect,
                      enum mqtt_reason reason, struct slice explanation);
void mqtt_add_puback(struct buffer *to, const struct mqtt_dialect *dialect, uint16_t id,
                     enum mqtt_reason reason, struct slice explanation);
/* Answers a SUBSCRIBE or an UNSUBSCRIBE: there are no subscriptions here. */
void mqtt_add_no_subscription(struct buffer *to, const struct mqtt_dialect *dialect,
                              enum mqtt_type request, const struct mqtt_subscription *subscription);
void mqtt_add_pingresp(struct buffer *to, const struct mqtt_dialect *dialect);
void mqtt_add_disconnect(struct buffer *to, const struct mqtt_dialect *dialect,
                         enum mqtt_reason reason, struct slice explanation);
