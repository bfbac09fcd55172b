#include "source/mqtt/packets.h"

#define LENGTH_BYTES_MAX 4
/* Mosquitto sets this bit of the version to say that it is a bridge. */
#define VERSION_BRIDGE 0x80

enum {
    CONNECT_RESERVED = 0x01,
    CONNECT_CLEAN_START = 0x02,
    CONNECT_WILL = 0x04,
    CONNECT_WILL_QOS = 0x18,
    CONNECT_WILL_RETAIN = 0x20,
    CONNECT_PASSWORD = 0x40,
    CONNECT_USER_NAME = 0x80,
};

enum {
    PUBLISH_QOS = 0x06,
    PUBLISH_DUPLICATE = 0x08,
};

static struct mqtt_fault finish(struct mqtt_reader *reader)
{
    mqtt_require(reader, cursor_left(&reader->cursor) == 0, MQTT_MALFORMED,
                 "a packet goes on after its last field");
    return reader->fault;
}

/* The header */

static struct mqtt_fault check_first_byte(enum mqtt_type type, unsigned flags)
{
    bool are_flags_good;
    switch (type) {
    case MQTT_PUBLISH:
        are_flags_good = (flags & PUBLISH_QOS) != PUBLISH_QOS &&
                         ((flags & PUBLISH_QOS) || !(flags & PUBLISH_DUPLICATE));
        break;
    case MQTT_SUBSCRIBE:
    case MQTT_UNSUBSCRIBE:
        are_flags_good = flags == 2;
        break;
    case MQTT_CONNECT:
    case MQTT_PINGREQ:
    case MQTT_DISCONNECT:
        are_flags_good = flags == 0;
        break;
    default:
        return (struct mqtt_fault){type == 0 ? MQTT_MALFORMED : MQTT_PROTOCOL_ERROR,
                                   "got a type of packet that a publisher has no cause to send"};
    }
    return are_flags_good
               ? (struct mqtt_fault){0}
               : (struct mqtt_fault){MQTT_MALFORMED, "a packet's flags do not fit its type"};
}

struct mqtt_fault mqtt_read_header(struct slice input, struct mqtt_header *header)
{
    *header = (struct mqtt_header){.type = input.data[0] >> 4, .flags = input.data[0] & 15};
    struct mqtt_fault fault = check_first_byte(header->type, header->flags);
    struct cursor length =
        cursor_of(slice_of(input.data + 1, MIN(input.size - 1, LENGTH_BYTES_MAX)));
    size_t body_bytes = cursor_varint(&length);
    if (!length.failed) {
        header->header_bytes = (size_t)(length.at - input.data);
        header->packet_bytes = header->header_bytes + body_bytes;
    } else if (!fault.reason && input.size > LENGTH_BYTES_MAX) {
        fault = (struct mqtt_fault){MQTT_MALFORMED, "a packet's length has more than four bytes"};
    }
    return fault;
}

/* Fields of several packets */

static uint16_t take_packet_id(struct mqtt_reader *reader)
{
    uint16_t id = (uint16_t)mqtt_take_number(reader, 2);
    mqtt_require(reader, id > 0, MQTT_PROTOCOL_ERROR, "a packet identifier is 0");
    return id;
}

static struct slice take_topic(struct mqtt_reader *reader)
{
    struct slice topic = mqtt_take_text(reader);
    mqtt_require(reader,
                 !memchr(topic.data, '+', topic.size) && !memchr(topic.data, '#', topic.size),
                 MQTT_BAD_TOPIC, "a message's topic holds + or #");
    return topic;
}

static void take_properties(struct mqtt_reader *reader, enum mqtt_version version,
                            enum mqtt_place place, struct mqtt_properties *properties)
{
    properties->present = 0;
    if (version == MQTT_5)
        mqtt_take_properties(reader, place, properties);
}

/* CONNECT */

static void take_version(struct mqtt_reader *reader, struct mqtt_connect *connect)
{
    struct slice name = mqtt_take_binary(reader);
    uint32_t level = mqtt_take_number(reader, 1) & ~(uint32_t)VERSION_BRIDGE;
    bool is_3_1 = slice_is(name, "MQIsdp");
    mqtt_require(reader, is_3_1 || slice_is(name, "MQTT"), MQTT_MALFORMED,
                 "the CONNECT names a protocol other than MQTT");
    if (!reader->fault.reason)
        connect->version = level == MQTT_5 ? MQTT_5 : MQTT_3_1_1;
    mqtt_require(reader, !is_3_1 && level == connect->version, MQTT_BAD_VERSION,
                 "the client speaks a version of MQTT other than 3.1.1 and 5");
}

static void take_connect_properties(struct mqtt_reader *reader, struct mqtt_connect *connect)
{
    struct mqtt_properties properties;
    take_properties(reader, connect->version, MQTT_IN_CONNECT, &properties);
    bool lasts = connect->version == MQTT_3_1_1 && !connect->is_clean_start;
    connect->session_expiry_s =
        mqtt_property_or(&properties, MQTT_SESSION_EXPIRY, lasts ? MQTT_FOR_EVER_S : 0);
    connect->packet_max_bytes = mqtt_property_or(&properties, MQTT_MAXIMUM_PACKET_SIZE, UINT32_MAX);
    connect->wants_explanations =
        mqtt_property_or(&properties, MQTT_REQUEST_PROBLEM_INFORMATION, 1);
    connect->has_authentication_method = mqtt_has_property(&properties, MQTT_AUTHENTICATION_METHOD);
    mqtt_require(reader,
                 connect->has_authentication_method ||
                     !mqtt_has_property(&properties, MQTT_AUTHENTICATION_DATA),
                 MQTT_PROTOCOL_ERROR, "the CONNECT has authentication data but no method");
}

static void take_will(struct mqtt_reader *reader, struct mqtt_connect *connect)
{
    struct mqtt_properties properties;
    take_properties(reader, connect->version, MQTT_IN_WILL, &properties);
    connect->will_topic = take_topic(reader);
    mqtt_require(reader, connect->will_topic.size > 0, MQTT_BAD_TOPIC, "the will has no topic");
    mqtt_take_binary(reader);
}

static bool are_connect_flags_good(enum mqtt_version version, unsigned flags)
{
    return !(flags & CONNECT_RESERVED) && (flags & CONNECT_WILL_QOS) != CONNECT_WILL_QOS &&
           ((flags & CONNECT_WILL) || !(flags & (CONNECT_WILL_QOS | CONNECT_WILL_RETAIN))) &&
           (version == MQTT_5 || (flags & CONNECT_USER_NAME) || !(flags & CONNECT_PASSWORD));
}

struct mqtt_fault mqtt_read_connect(struct slice body, struct mqtt_connect *connect)
{
    struct mqtt_reader reader = {.cursor = cursor_of(body)};
    struct slice absent = slice_of(body.data, 0);
    *connect = (struct mqtt_connect){.will_topic = absent, .user_name = absent, .password = absent};
    take_version(&reader, connect);
    unsigned flags = mqtt_take_number(&reader, 1);
    mqtt_require(&reader, are_connect_flags_good(connect->version, flags), MQTT_MALFORMED,
                 "the flags of the CONNECT contradict each other");
    connect->is_clean_start = flags & CONNECT_CLEAN_START;
    connect->will_qos = (flags & CONNECT_WILL_QOS) >> 3;
    connect->keep_alive_s = mqtt_take_number(&reader, 2);
    take_connect_properties(&reader, connect);
    connect->client_id = mqtt_take_text(&reader);
    if (flags & CONNECT_WILL)
        take_will(&reader, connect);
    if (flags & CONNECT_USER_NAME)
        connect->user_name = mqtt_take_text(&reader);
    if (flags & CONNECT_PASSWORD)
        connect->password = mqtt_take_binary(&reader);
    mqtt_require(&reader,
                 connect->version == MQTT_5 || connect->is_clean_start ||
                     connect->client_id.size > 0,
                 MQTT_BAD_CLIENT_ID, "a client without an id must ask for a clean session");
    return finish(&reader);
}

/* The other packets */

struct mqtt_fault mqtt_read_publish(enum mqtt_version version, unsigned flags, struct slice body,
                                    struct mqtt_publish *publish)
{
    struct mqtt_reader reader = {.cursor = cursor_of(body)};
    struct mqtt_properties properties;
    publish->qos = (flags & PUBLISH_QOS) >> 1;
    publish->topic = take_topic(&reader);
    publish->id = publish->qos > 0 ? take_packet_id(&reader) : 0;
    take_properties(&reader, version, MQTT_IN_PUBLISH, &properties);
    publish->alias = (uint16_t)mqtt_property_or(&properties, MQTT_TOPIC_ALIAS, 0);
    mqtt_require(&reader, publish->alias > 0 || !mqtt_has_property(&properties, MQTT_TOPIC_ALIAS),
                 MQTT_BAD_ALIAS, "a topic alias is 0");
    mqtt_require(&reader, publish->alias > 0 || publish->topic.size > 0, MQTT_PROTOCOL_ERROR,
                 "a message has no topic");
    publish->payload = slice_between(reader.cursor.at, reader.cursor.end);
    return reader.fault;
}

/* The options are a QoS, and in MQTT 5 also two flags and a way to handle retained messages. */
static bool are_options_good(enum mqtt_version version, uint32_t options)
{
    return (options & 3) < 3 && options < (version == MQTT_5 ? 0x30 : 3);
}

struct mqtt_fault mqtt_read_subscription(enum mqtt_version version, enum mqtt_type type,
                                         struct slice body, struct mqtt_subscription *subscription)
{
    struct mqtt_reader reader = {.cursor = cursor_of(body)};
    struct mqtt_properties properties;
    *subscription = (struct mqtt_subscription){.id = take_packet_id(&reader)};
    take_properties(&reader, version,
                    type == MQTT_SUBSCRIBE ? MQTT_IN_SUBSCRIBE : MQTT_IN_UNSUBSCRIBE, &properties);
    for (; cursor_left(&reader.cursor) > 0; subscription->filter_count++) {
        mqtt_require(&reader, mqtt_take_text(&reader).size > 0, MQTT_MALFORMED,
                     "a topic filter is empty");
        if (type == MQTT_SUBSCRIBE)
            mqtt_require(&reader, are_options_good(version, mqtt_take_number(&reader, 1)),
                         MQTT_MALFORMED, "a subscription's options are out of range");
    }
    mqtt_require(&reader, subscription->filter_count > 0, MQTT_PROTOCOL_ERROR,
                 "a subscription has no topic filter");
    return reader.fault;
}

struct mqtt_fault mqtt_read_disconnect(enum mqtt_version version, struct slice body,
                                       uint32_t *session_expiry_s)
{
    struct mqtt_reader reader = {.cursor = cursor_of(body)};
    struct mqtt_properties properties = {0};
    if (version == MQTT_5 && body.size > 0)
        mqtt_take_number(&reader, 1); /* the client's reason */
    if (version == MQTT_5 && body.size > 1)
        mqtt_take_properties(&reader, MQTT_IN_DISCONNECT, &properties);
    uint32_t expiry_s = mqtt_property_or(&properties, MQTT_SESSION_EXPIRY, *session_expiry_s);
    mqtt_require(&reader, expiry_s == 0 || *session_expiry_s > 0, MQTT_PROTOCOL_ERROR,
                 "the DISCONNECT prolongs a session that was to end with its connection");
    if (!finish(&reader).reason)
        *session_expiry_s = expiry_s;
    return reader.fault;
}
