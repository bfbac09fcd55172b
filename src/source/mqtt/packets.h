/* Reads the packets that a publisher or a bridge sends, in MQTT 3.1.1 and 5.
 *
 * These functions check all that the specifications demand of one packet by itself. What seqd
 * chooses not to do, such as QoS 2, is for the caller to refuse. Slices point into the packet.
 * Nothing here does I/O, allocates or keeps state. */
#pragma once

#include "source/mqtt/fields.h"

struct mqtt_header {
    enum mqtt_type type;
    unsigned flags;
    size_t header_bytes; /* 0 if the input ends within the header */
    size_t packet_bytes; /* with the header */
};

/* The input is not empty. A fault may show in its first byte. */
struct mqtt_fault mqtt_read_header(struct slice input, struct mqtt_header *header);

/* The rest take what follows the header. */

struct mqtt_connect {
    enum mqtt_version version; /* in which to reply, even to a fault; 0 if this is not MQTT */
    bool is_clean_start;
    uint32_t keep_alive_s;
    uint32_t session_expiry_s;
    uint32_t packet_max_bytes; /* that the client takes */
    bool wants_explanations;   /* also in packets that do not end the connection */
    bool has_authentication_method;
    struct slice client_id;
    struct slice will_topic; /* these are empty if they are absent */
    unsigned will_qos;
    struct slice user_name;
    struct slice password;
};

struct mqtt_fault mqtt_read_connect(struct slice body, struct mqtt_connect *connect);

struct mqtt_publish {
    unsigned qos;
    uint16_t id;        /* 0 with QoS 0 */
    uint16_t alias;     /* 0 if there is none */
    struct slice topic; /* empty only with an alias */
    struct slice payload;
};

struct mqtt_fault mqtt_read_publish(enum mqtt_version version, unsigned flags, struct slice body,
                                    struct mqtt_publish *publish);

/* A SUBSCRIBE or an UNSUBSCRIBE. */
struct mqtt_subscription {
    uint16_t id;
    size_t filter_count;
};

struct mqtt_fault mqtt_read_subscription(enum mqtt_version version, enum mqtt_type type,
                                         struct slice body, struct mqtt_subscription *subscription);

/* `*session_expiry_s` is that of the CONNECT, and may be changed. */
struct mqtt_fault mqtt_read_disconnect(enum mqtt_version version, struct slice body,
                                       uint32_t *session_expiry_s);
