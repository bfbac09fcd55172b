/* The input is a choice of version, a topic pattern, and what a client sends. What the readers
 * accept lies within its packet, and every reply to it is one well-formed packet that the client
 * takes. */
#include "fuzz.h"
#include "schema/topic.h"
#include "source/mqtt/replies.h"
#include "util/alloc.h"
#include "util/text.h"

static void check_within(struct slice part, struct slice body)
{
    assert(slice_contains(body, part.data) && slice_contains(body, part.data + part.size));
}

static void check_topic(struct slice topic, const char *pattern)
{
    assert(text_is_utf8(topic) && !memchr(topic.data, '\0', topic.size));
    if (!pattern || !topic_matches(pattern, topic))
        return;
    struct buffer fields = {0};
    struct slice last = {0};
    size_t count = 0;
    topic_add_fields(&fields, pattern, topic);
    for (struct cursor from = cursor_of(buffer_slice(&fields)); cursor_left(&from) > 0; count++) {
        struct slice name = cursor_sized(&from);
        last = cursor_sized(&from);
        assert(!from.failed &&
               (slice_is(name, TOPIC_FIELD) || topic_pattern_has_name(pattern, name)));
    }
    assert(count <= TOPIC_NAMES_MAX + 1 && slice_equal(last, topic));

    /* A topic is a pattern too, which must overlap one that matches it. */
    struct error error;
    fields.size = 0;
    buffer_add_slice(&fields, topic);
    const char *literal = buffer_text(&fields);
    assert(!topic_pattern_check(literal, &error) || topic_patterns_overlap(literal, pattern));
    buffer_free(&fields);
}

static struct mqtt_fault answer_connect(struct slice body, struct mqtt_dialect *dialect,
                                        struct buffer *reply)
{
    struct mqtt_connect connect;
    struct mqtt_fault fault = mqtt_read_connect(body, &connect);
    if (fault.reason) {
        mqtt_add_refusal(reply, dialect, fault.reason, body);
        return fault;
    }
    check_within(connect.client_id, body);
    check_within(connect.will_topic, body);
    check_within(connect.user_name, body);
    check_within(connect.password, body);
    assert(connect.will_qos <= 2 && connect.packet_max_bytes > 0);
    *dialect = (struct mqtt_dialect){connect.version, connect.packet_max_bytes,
                                     connect.wants_explanations};
    mqtt_add_acceptance(reply, dialect, &(struct mqtt_terms){.assigned_id = connect.client_id});
    return fault;
}

static struct mqtt_fault answer_publish(unsigned flags, struct slice body, const char *pattern,
                                        const struct mqtt_dialect *dialect, struct buffer *reply)
{
    struct mqtt_publish publish;
    struct mqtt_fault fault = mqtt_read_publish(dialect->version, flags, body, &publish);
    if (fault.reason)
        return fault;
    check_within(publish.topic, body);
    check_within(publish.payload, body);
    assert(publish.qos <= 2 && (publish.id > 0) == (publish.qos > 0));
    assert(publish.topic.size > 0 || publish.alias > 0);
    check_topic(publish.topic, pattern);
    mqtt_add_puback(reply, dialect, publish.id, MQTT_BAD_PAYLOAD, publish.payload);
    return fault;
}

static struct mqtt_fault answer(const struct mqtt_header *header, struct slice body,
                                const char *pattern, struct mqtt_dialect *dialect,
                                struct buffer *reply)
{
    struct mqtt_subscription subscription;
    struct mqtt_fault fault = {0};
    switch (header->type) {
    case MQTT_CONNECT:
        return answer_connect(body, dialect, reply);
    case MQTT_PUBLISH:
        return answer_publish(header->flags, body, pattern, dialect, reply);
    case MQTT_PINGREQ:
        mqtt_add_pingresp(reply, dialect);
        return fault;
    case MQTT_DISCONNECT:
        mqtt_add_disconnect(reply, dialect, MQTT_TAKEN_OVER, body);
        return mqtt_read_disconnect(dialect->version, body, &(uint32_t){0});
    default:
        assert(header->type == MQTT_SUBSCRIBE || header->type == MQTT_UNSUBSCRIBE);
        fault = mqtt_read_subscription(dialect->version, header->type, body, &subscription);
        if (!fault.reason)
            mqtt_add_no_subscription(reply, dialect, header->type, &subscription);
        return fault;
    }
}

static void check_reply(struct slice reply, const struct mqtt_dialect *dialect)
{
    struct mqtt_header header;
    if (reply.size == 0)
        return;
    mqtt_read_header(reply, &header);
    assert(header.packet_bytes == reply.size && reply.size <= dialect->packet_max_bytes);
}

void fuzz(struct slice input)
{
    struct mqtt_dialect dialect = {take_choice(&input, 2) ? MQTT_5 : MQTT_3_1_1, UINT32_MAX, true};
    struct buffer text = padded_copy(take_part(&input));
    struct error error;
    const char *pattern =
        topic_pattern_check(buffer_text(&text), &error) ? buffer_text(&text) : NULL;
    struct mqtt_header header;
    while (input.size > 0 && !mqtt_read_header(input, &header).reason && header.header_bytes > 0 &&
           header.packet_bytes <= input.size) {
        /* With no padding, so that ASan sees any read beyond the packet. */
        size_t size = header.packet_bytes - header.header_bytes;
        uint8_t *body = alloc_bytes(size);
        memcpy(body, input.data + header.header_bytes, size);
        struct buffer reply = {0};
        struct mqtt_fault fault = answer(&header, slice_of(body, size), pattern, &dialect, &reply);
        assert(!fault.reason || (fault.reason >= MQTT_UNSPECIFIED_ERROR && fault.message));
        check_reply(buffer_slice(&reply), &dialect);
        buffer_free(&reply);
        free(body);
        input = slice_of(input.data + header.packet_bytes, input.size - header.packet_bytes);
    }
    buffer_free(&text);
}
