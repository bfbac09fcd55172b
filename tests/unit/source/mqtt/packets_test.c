/* The packets are written in octal, whose escapes end after three digits. */
#include "source/mqtt/packets.h"

#include "support/unit.h"

#define BYTES(text)                                                                                \
    {                                                                                              \
        (const uint8_t *)(text), sizeof(text) - 1                                                  \
    }
#define V4 "\0\4MQTT\4"
#define V5 "\0\4MQTT\5"

static const struct {
    enum mqtt_version version;
    uint8_t first_byte;
    struct slice body;
    enum mqtt_reason reason;
} packets[] = {
    {0, 0x10, BYTES(V4 "\2\0\0\0\0"), MQTT_SUCCESS},
    {0, 0x10, BYTES("\0\4MQTT\204\354\0\74\0\1c\0\1w\0\1\377\0\1u\0\1\377"), MQTT_SUCCESS},
    {0, 0x10, BYTES(V5 "\100\0\0\0\0\0\0\1p"), MQTT_SUCCESS},
    {0, 0x10, BYTES(V4 "\102\0\0\0\0\0\1p"), MQTT_MALFORMED}, /* a password and no user */
    {0, 0x10, BYTES(V4 "\3\0\0\0\0"), MQTT_MALFORMED},        /* the reserved flag */
    {0, 0x10, BYTES(V4 "\12\0\0\0\0"), MQTT_MALFORMED},       /* a will's QoS and no will */
    {0, 0x10, BYTES(V4 "\36\0\0\0\0\0\1w\0\0"), MQTT_MALFORMED},
    {0, 0x10, BYTES(V4 "\6\0\0\0\0\0\1#\0\0"), MQTT_BAD_TOPIC},
    {0, 0x10, BYTES(V4 "\2\0\0\0\0x"), MQTT_MALFORMED},
    {0, 0x10, BYTES(V4 "\0\0\0\0\0"), MQTT_BAD_CLIENT_ID},
    {0, 0x10, BYTES("\0\4MQTT\6\2\0\0\0\0"), MQTT_BAD_VERSION},
    {0, 0x10, BYTES("\0\4HTTP\4\2\0\0\0\0"), MQTT_MALFORMED},
    {0, 0x10, BYTES(V5 "\2\0\0\3\41\0\0\0\0"), MQTT_PROTOCOL_ERROR},    /* Receive Maximum 0 */
    {0, 0x10, BYTES(V5 "\2\0\0\2\27\2\0\0"), MQTT_PROTOCOL_ERROR},      /* a flag of 2 */
    {0, 0x10, BYTES(V5 "\2\0\0\4\27\1\27\1\0\0"), MQTT_PROTOCOL_ERROR}, /* twice */
    {0, 0x10, BYTES(V5 "\2\0\0\3\26\0\0\0\0"), MQTT_PROTOCOL_ERROR},    /* data and no method */
    {0, 0x10, BYTES(V5 "\2\0\0\3\43\0\1\0\0"), MQTT_MALFORMED},         /* of a PUBLISH */

    {MQTT_3_1_1, 0x31, BYTES("\0\1a"), MQTT_SUCCESS},
    {MQTT_3_1_1, 0x3a, BYTES("\0\1a\0\1"), MQTT_SUCCESS},
    {MQTT_3_1_1, 0x38, BYTES("\0\1a"), MQTT_MALFORMED}, /* a duplicate at QoS 0 */
    {MQTT_3_1_1, 0x36, BYTES("\0\1a\0\1"), MQTT_MALFORMED},
    {MQTT_3_1_1, 0x32, BYTES("\0\1a\0\0"), MQTT_PROTOCOL_ERROR},
    {MQTT_3_1_1, 0x30, BYTES("\0\0"), MQTT_PROTOCOL_ERROR},
    {MQTT_3_1_1, 0x30, BYTES("\0\2a\0"), MQTT_MALFORMED},
    {MQTT_3_1_1, 0x30, BYTES("\0\3\355\240\200"), MQTT_MALFORMED}, /* a surrogate */
    {MQTT_5, 0x30, BYTES("\0\0\3\43\0\1"), MQTT_SUCCESS},
    {MQTT_5, 0x30, BYTES("\0\1a\12\46\0\0\0\0\46\0\0\0\0"), MQTT_SUCCESS},
    {MQTT_5, 0x30, BYTES("\0\1a\3\43\0\0"), MQTT_BAD_ALIAS},
    {MQTT_5, 0x30, BYTES("\0\1a\2\43\0\1"), MQTT_MALFORMED}, /* past the end of its list */
    {MQTT_5, 0x30, BYTES("\0\1a\2\177\0"), MQTT_MALFORMED},
    {MQTT_5, 0x30, BYTES("\0\1a\200\200\200\200\0"), MQTT_MALFORMED},

    {MQTT_3_1_1, 0x82, BYTES("\0\1\0\1#\2"), MQTT_SUCCESS},
    {MQTT_3_1_1, 0x82, BYTES("\0\1\0\1#\4"), MQTT_MALFORMED},
    {MQTT_3_1_1, 0x80, BYTES("\0\1\0\1#\0"), MQTT_MALFORMED},
    {MQTT_3_1_1, 0xa2, BYTES("\0\1"), MQTT_PROTOCOL_ERROR},
    {MQTT_5, 0x82, BYTES("\0\1\2\13\1\0\1#\56"), MQTT_SUCCESS},
    {MQTT_5, 0x82, BYTES("\0\1\0\0\1#\60"), MQTT_MALFORMED},

    {MQTT_3_1_1, 0xe0, BYTES(""), MQTT_SUCCESS},
    {MQTT_3_1_1, 0xe0, BYTES("\0"), MQTT_MALFORMED},
    {MQTT_5, 0xe0, BYTES("\4"), MQTT_SUCCESS},
    {MQTT_5, 0xe0, BYTES("\0\5\21\0\0\0\1"), MQTT_PROTOCOL_ERROR},
    {MQTT_5, 0x62, BYTES("\0\1"), MQTT_PROTOCOL_ERROR},
};

static enum mqtt_reason read_packet(enum mqtt_version version, uint8_t first_byte,
                                    struct slice body)
{
    struct mqtt_header header;
    struct mqtt_fault fault = mqtt_read_header(slice_of(&first_byte, 1), &header);
    if (fault.reason)
        return fault.reason;
    if (header.type == MQTT_CONNECT)
        return mqtt_read_connect(body, &(struct mqtt_connect){0}).reason;
    if (header.type == MQTT_PUBLISH)
        return mqtt_read_publish(version, header.flags, body, &(struct mqtt_publish){0}).reason;
    if (header.type == MQTT_DISCONNECT)
        return mqtt_read_disconnect(version, body, &(uint32_t){0}).reason;
    return mqtt_read_subscription(version, header.type, body, &(struct mqtt_subscription){0})
        .reason;
}

START_TEST(a_packet_is_held_to_the_specification)
{
    ck_assert_int_eq(read_packet(packets[_i].version, packets[_i].first_byte, packets[_i].body),
                     packets[_i].reason);
}

START_TEST(a_connect_that_is_cut_anywhere_is_malformed)
{
    struct slice body = BYTES(V5 "\356\0\74\5\21\0\0\1\0\0\1c\2\1\1\0\1w\0\0\0\1u\0\2pw");
    struct mqtt_connect connect;
    for (size_t size = 0; size < body.size; size++)
        ck_assert_int_eq(mqtt_read_connect(slice_of(body.data, size), &connect).reason,
                         MQTT_MALFORMED);
    ck_assert_int_eq(mqtt_read_connect(body, &connect).reason, MQTT_SUCCESS);
    ck_assert(connect.keep_alive_s == 60 && connect.session_expiry_s == 256 &&
              connect.will_qos == 1);
    ck_assert(slice_is(connect.client_id, "c") && slice_is(connect.will_topic, "w") &&
              slice_is(connect.user_name, "u") && slice_is(connect.password, "pw"));
}

START_TEST(a_length_has_up_to_four_bytes)
{
    struct mqtt_header header;
    for (size_t size = 1; size <= 5; size++) {
        ck_assert(!mqtt_read_header(slice_of("\60\377\377\377\177", size), &header).reason);
        ck_assert_uint_eq(header.header_bytes, size == 5 ? 5 : 0);
    }
    ck_assert_uint_eq(header.packet_bytes, 5 + MQTT_VARINT_MAX);
    ck_assert_int_eq(mqtt_read_header(slice_of("\60\377\377\377\377", 5), &header).reason,
                     MQTT_MALFORMED);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_packet_is_held_to_the_specification, 0, COUNT_OF(packets));
    tcase_add_test(tests, a_connect_that_is_cut_anywhere_is_malformed);
    tcase_add_test(tests, a_length_has_up_to_four_bytes);
}
