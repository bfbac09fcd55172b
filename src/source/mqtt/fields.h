/* Reads the fields that packets are made of: numbers, strings, and the properties of MQTT 5.
 *
 * A reader remembers its first fault, and from then on yields zeros and empty slices. So a caller
 * reads a whole packet and checks once. Pure. */
#pragma once

#include "source/mqtt/codes.h"
#include "util/wire.h"

struct mqtt_fault {
    enum mqtt_reason reason; /* MQTT_SUCCESS if there is none */
    const char *message;     /* static text */
};

struct mqtt_reader {
    struct cursor cursor;
    struct mqtt_fault fault;
};

/* Has no effect if the condition holds, or after an earlier fault. */
void mqtt_require(struct mqtt_reader *reader, bool condition, enum mqtt_reason reason,
                  const char *message);

/* A big-endian number of 1, 2 or 4 bytes. */
uint32_t mqtt_take_number(struct mqtt_reader *reader, size_t size);
uint32_t mqtt_take_varint(struct mqtt_reader *reader);
struct slice mqtt_take_binary(struct mqtt_reader *reader);
/* The same for UTF-8 without U+0000. */
struct slice mqtt_take_text(struct mqtt_reader *reader);

/* Where properties stand. Each place allows only some. */
enum mqtt_place {
    MQTT_IN_CONNECT = 1,
    MQTT_IN_WILL = 2,
    MQTT_IN_PUBLISH = 4,
    MQTT_IN_SUBSCRIBE = 8,
    MQTT_IN_UNSUBSCRIBE = 16,
    MQTT_IN_DISCONNECT = 32,
};

/* Of a property that is not a number, only its presence is noted. */
struct mqtt_properties {
    uint64_t present; /* a bit for each */
    uint32_t numbers[MQTT_PROPERTY_LIMIT];
};

void mqtt_take_properties(struct mqtt_reader *reader, enum mqtt_place place,
                          struct mqtt_properties *properties);

static inline bool mqtt_has_property(const struct mqtt_properties *properties,
                                     enum mqtt_property id)
{
    return properties->present >> id & 1;
}

static inline uint32_t mqtt_property_or(const struct mqtt_properties *properties,
                                        enum mqtt_property id, uint32_t fallback)
{
    return mqtt_has_property(properties, id) ? properties->numbers[id] : fallback;
}
