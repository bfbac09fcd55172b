#include "source/mqtt/replies.h"

#include "util/text.h"

/* More than a header, a packet identifier, a reason code and the framing of one property take. */
#define FRAME_BYTES 16

/* The return codes of a CONNACK in MQTT 3.1.1. */
enum {
    RETURN_BAD_VERSION = 1,
    RETURN_BAD_CLIENT_ID = 2,
    RETURN_UNAVAILABLE = 3,
    RETURN_NOT_AUTHORIZED = 5,
};

static void add_number(struct buffer *to, uint32_t number, size_t size)
{
    while (size-- > 0)
        buffer_add_byte(to, (uint8_t)(number >> 8 * size));
}

static void add_number_property(struct buffer *to, enum mqtt_property id, uint32_t number,
                                size_t size)
{
    buffer_add_byte(to, id);
    add_number(to, number, size);
}

static void add_text_property(struct buffer *to, enum mqtt_property id, struct slice text)
{
    add_number_property(to, id, (uint32_t)text.size, 2);
    buffer_add_slice(to, text);
}

/* Puts the size of all that has been added since `start` before it. */
static void insert_size(struct buffer *to, size_t start)
{
    size_t size = to->size - start, shift = varint_size(size);
    buffer_reserve(to, shift);
    memmove(to->data + start + shift, to->data + start, size);
    varint_put(to->data + start, size);
    to->size += shift;
}

/* Returns where the packet starts. */
static size_t begin_packet(struct buffer *to, enum mqtt_type type)
{
    buffer_add_byte(to, (uint8_t)(type << 4));
    return to->size - 1;
}

static void end_packet(struct buffer *to, const struct mqtt_dialect *dialect, size_t start)
{
    insert_size(to, start + 1);
    if (to->size - start > dialect->packet_max_bytes)
        to->size = start;
}

/* Adds a list of properties. `later_bytes` will follow it. The text may quote what was sent, and a
 * client may take a control character for a malformed packet. */
static void add_explanation(struct buffer *to, const struct mqtt_dialect *dialect,
                            struct slice explanation, size_t later_bytes)
{
    struct buffer text = {0};
    size_t start = to->size;
    text_add_printable(&text, explanation);
    if (text.size > 0 && text.size <= UINT16_MAX &&
        FRAME_BYTES + text.size + later_bytes <= dialect->packet_max_bytes)
        add_text_property(to, MQTT_REASON_STRING, buffer_slice(&text));
    insert_size(to, start);
    buffer_free(&text);
}

static void add_terms(struct buffer *to, const struct mqtt_terms *terms)
{
    size_t start = to->size;
    add_number_property(to, MQTT_MAXIMUM_QOS, 1, 1);
    add_number_property(to, MQTT_RECEIVE_MAXIMUM, terms->in_flight_max, 2);
    add_number_property(to, MQTT_TOPIC_ALIAS_MAXIMUM, terms->alias_max, 2);
    add_number_property(to, MQTT_MAXIMUM_PACKET_SIZE, terms->packet_max_bytes, 4);
    if (terms->assigned_id.size > 0)
        add_text_property(to, MQTT_ASSIGNED_CLIENT_ID, terms->assigned_id);
    insert_size(to, start);
}

void mqtt_add_acceptance(struct buffer *to, const struct mqtt_dialect *dialect,
                         const struct mqtt_terms *terms)
{
    size_t start = begin_packet(to, MQTT_CONNACK);
    buffer_add_byte(to, terms->is_session_present);
    buffer_add_byte(to, MQTT_SUCCESS);
    if (dialect->version == MQTT_5)
        add_terms(to, terms);
    end_packet(to, dialect, start);
}

/* 0 if MQTT 3.1.1 has none. The connection is then closed without a CONNACK. */
static uint8_t return_code_of(enum mqtt_reason reason)
{
    switch (reason) {
    case MQTT_BAD_VERSION:
        return RETURN_BAD_VERSION;
    case MQTT_BAD_CLIENT_ID:
        return RETURN_BAD_CLIENT_ID;
    case MQTT_SERVER_BUSY:
        return RETURN_UNAVAILABLE;
    case MQTT_NOT_AUTHORIZED:
        return RETURN_NOT_AUTHORIZED;
    default:
        return 0;
    }
}

void mqtt_add_refusal(struct buffer *to, const struct mqtt_dialect *dialect,
                      enum mqtt_reason reason, struct slice explanation)
{
    uint8_t code = dialect->version == MQTT_5 ? (uint8_t)reason : return_code_of(reason);
    if (!dialect->version || code == 0)
        return;
    size_t start = begin_packet(to, MQTT_CONNACK);
    buffer_add_byte(to, false); /* no session is present */
    buffer_add_byte(to, code);
    if (dialect->version == MQTT_5)
        add_explanation(to, dialect, explanation, 0);
    end_packet(to, dialect, start);
}

void mqtt_add_puback(struct buffer *to, const struct mqtt_dialect *dialect, uint16_t id,
                     enum mqtt_reason reason, struct slice explanation)
{
    size_t start = begin_packet(to, MQTT_PUBACK);
    add_number(to, id, 2);
    if (dialect->version == MQTT_5 && reason != MQTT_SUCCESS) {
        buffer_add_byte(to, reason);
        add_explanation(to, dialect, dialect->wants_explanations ? explanation : slice_of_text(""),
                        0);
    }
    end_packet(to, dialect, start);
}

void mqtt_add_no_subscription(struct buffer *to, const struct mqtt_dialect *dialect,
                              enum mqtt_type request, const struct mqtt_subscription *subscription)
{
    bool subscribes = request == MQTT_SUBSCRIBE;
    size_t start = begin_packet(to, subscribes ? MQTT_SUBACK : MQTT_UNSUBACK);
    size_t code_count = subscription->filter_count;
    enum mqtt_reason code = MQTT_UNSPECIFIED_ERROR;
    add_number(to, subscription->id, 2);
    if (dialect->version == MQTT_5) {
        const char *text = "seqd stores messages, and passes nothing on to subscribers";
        add_explanation(to, dialect,
                        slice_of_text(subscribes && dialect->wants_explanations ? text : ""),
                        code_count);
        code = subscribes ? MQTT_NOT_IMPLEMENTED : MQTT_NO_SUBSCRIPTION;
    } else if (!subscribes) {
        code_count = 0;
    }
    while (code_count-- > 0)
        buffer_add_byte(to, code);
    end_packet(to, dialect, start);
}

void mqtt_add_pingresp(struct buffer *to, const struct mqtt_dialect *dialect)
{
    end_packet(to, dialect, begin_packet(to, MQTT_PINGRESP));
}

void mqtt_add_disconnect(struct buffer *to, const struct mqtt_dialect *dialect,
                         enum mqtt_reason reason, struct slice explanation)
{
    if (dialect->version != MQTT_5)
        return;
    size_t start = begin_packet(to, MQTT_DISCONNECT);
    buffer_add_byte(to, reason);
    add_explanation(to, dialect, explanation, 0);
    end_packet(to, dialect, start);
}
