#include "source/mqtt/fields.h"

#include "util/text.h"

void mqtt_require(struct mqtt_reader *reader, bool condition, enum mqtt_reason reason,
                  const char *message)
{
    if (condition || reader->fault.reason)
        return;
    reader->fault = (struct mqtt_fault){reason, message};
    cursor_fail(&reader->cursor);
}

static struct slice take_bytes(struct mqtt_reader *reader, size_t size)
{
    struct slice bytes = cursor_bytes(&reader->cursor, size);
    mqtt_require(reader, !reader->cursor.failed, MQTT_MALFORMED,
                 "a packet ends in the middle of a field");
    return bytes;
}

uint32_t mqtt_take_number(struct mqtt_reader *reader, size_t size)
{
    struct slice bytes = take_bytes(reader, size);
    uint32_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | bytes.data[i];
    return number;
}

/* It has the form of protobuf's. */
uint32_t mqtt_take_varint(struct mqtt_reader *reader)
{
    const uint8_t *start = reader->cursor.at;
    uint64_t number = cursor_varint(&reader->cursor);
    mqtt_require(reader, !reader->cursor.failed && reader->cursor.at - start <= 4, MQTT_MALFORMED,
                 "a variable-length integer has no end");
    return reader->fault.reason ? 0 : (uint32_t)number;
}

struct slice mqtt_take_binary(struct mqtt_reader *reader)
{
    return take_bytes(reader, mqtt_take_number(reader, 2));
}

struct slice mqtt_take_text(struct mqtt_reader *reader)
{
    struct slice text = mqtt_take_binary(reader);
    mqtt_require(reader, text_is_utf8(text) && !memchr(text.data, '\0', text.size), MQTT_MALFORMED,
                 "a string is not UTF-8, or holds U+0000");
    return text;
}

/* Properties */

enum property_form {
    FORM_FLAG, /* a byte that is 0 or 1 */
    FORM_U16,
    FORM_U32,
    FORM_VARINT,
    FORM_BINARY,
    FORM_TEXT,
    FORM_TEXT_PAIR,
};

#define IN_MESSAGE (MQTT_IN_PUBLISH | MQTT_IN_WILL)
#define ANYWHERE 0xff

/* Those that a client may send. */
static const struct property_rule {
    enum property_form form;
    unsigned places;
    bool is_positive;
} property_rules[MQTT_PROPERTY_LIMIT] = {
    [MQTT_PAYLOAD_FORMAT] = {FORM_FLAG, IN_MESSAGE, false},
    [MQTT_MESSAGE_EXPIRY] = {FORM_U32, IN_MESSAGE, false},
    [MQTT_CONTENT_TYPE] = {FORM_TEXT, IN_MESSAGE, false},
    [MQTT_RESPONSE_TOPIC] = {FORM_TEXT, IN_MESSAGE, false},
    [MQTT_CORRELATION_DATA] = {FORM_BINARY, IN_MESSAGE, false},
    [MQTT_SUBSCRIPTION_ID] = {FORM_VARINT, MQTT_IN_SUBSCRIBE, true},
    [MQTT_SESSION_EXPIRY] = {FORM_U32, MQTT_IN_CONNECT | MQTT_IN_DISCONNECT, false},
    [MQTT_AUTHENTICATION_METHOD] = {FORM_TEXT, MQTT_IN_CONNECT, false},
    [MQTT_AUTHENTICATION_DATA] = {FORM_BINARY, MQTT_IN_CONNECT, false},
    [MQTT_REQUEST_PROBLEM_INFORMATION] = {FORM_FLAG, MQTT_IN_CONNECT, false},
    [MQTT_WILL_DELAY] = {FORM_U32, MQTT_IN_WILL, false},
    [MQTT_REQUEST_RESPONSE_INFORMATION] = {FORM_FLAG, MQTT_IN_CONNECT, false},
    [MQTT_SERVER_REFERENCE] = {FORM_TEXT, MQTT_IN_DISCONNECT, false},
    [MQTT_REASON_STRING] = {FORM_TEXT, MQTT_IN_DISCONNECT, false},
    [MQTT_RECEIVE_MAXIMUM] = {FORM_U16, MQTT_IN_CONNECT, true},
    [MQTT_TOPIC_ALIAS_MAXIMUM] = {FORM_U16, MQTT_IN_CONNECT, false},
    [MQTT_TOPIC_ALIAS] = {FORM_U16, MQTT_IN_PUBLISH, false},
    [MQTT_USER_PROPERTY] = {FORM_TEXT_PAIR, ANYWHERE, false},
    [MQTT_MAXIMUM_PACKET_SIZE] = {FORM_U32, MQTT_IN_CONNECT, true},
};

/* Returns 0 unless the value is a number. */
static uint32_t take_value(struct mqtt_reader *reader, enum property_form form)
{
    switch (form) {
    case FORM_FLAG:
        return mqtt_take_number(reader, 1);
    case FORM_U16:
        return mqtt_take_number(reader, 2);
    case FORM_U32:
        return mqtt_take_number(reader, 4);
    case FORM_VARINT:
        return mqtt_take_varint(reader);
    case FORM_BINARY:
        mqtt_take_binary(reader);
        break;
    case FORM_TEXT:
        mqtt_take_text(reader);
        break;
    case FORM_TEXT_PAIR:
        mqtt_take_text(reader);
        mqtt_take_text(reader);
        break;
    }
    return 0;
}

static void take_property(struct mqtt_reader *reader, enum mqtt_place place,
                          struct mqtt_properties *properties)
{
    uint32_t id = mqtt_take_varint(reader);
    bool is_allowed = id < MQTT_PROPERTY_LIMIT && (property_rules[id].places & place);
    mqtt_require(reader, is_allowed, MQTT_MALFORMED,
                 "a packet has a property that it may not have");
    if (!is_allowed)
        return;
    const struct property_rule *rule = &property_rules[id];
    uint32_t number = take_value(reader, rule->form);
    mqtt_require(reader, id == MQTT_USER_PROPERTY || !mqtt_has_property(properties, id),
                 MQTT_PROTOCOL_ERROR, "a packet has the same property twice");
    mqtt_require(reader, rule->form == FORM_FLAG ? number <= 1 : number > 0 || !rule->is_positive,
                 MQTT_PROTOCOL_ERROR, "a property's value is out of its range");
    properties->present |= UINT64_C(1) << id;
    properties->numbers[id] = number;
}

void mqtt_take_properties(struct mqtt_reader *reader, enum mqtt_place place,
                          struct mqtt_properties *properties)
{
    struct mqtt_reader list = {.cursor = cursor_of(take_bytes(reader, mqtt_take_varint(reader)))};
    properties->present = 0;
    while (cursor_left(&list.cursor) > 0)
        take_property(&list, place, properties);
    mqtt_require(reader, !list.fault.reason, list.fault.reason, list.fault.message);
}
