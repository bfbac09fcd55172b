#include "util/proto.h"

#include "util/text.h"

bool proto_next(struct cursor *message, struct proto_field *field)
{
    if (cursor_left(message) == 0)
        return false;
    uint64_t tag = cursor_varint(message);
    *field = (struct proto_field){.number = tag >> 3, .type = tag & 7};
    const uint8_t *start = message->at;
    if (field->type == PROTO_VARINT) {
        field->value = cursor_varint(message);
        field->bytes = slice_between(start, message->at);
    } else if (field->type == PROTO_SIZED) {
        field->bytes = cursor_sized(message);
    } else if (field->type == PROTO_FIXED32 || field->type == PROTO_FIXED64) {
        field->bytes = cursor_bytes(message, field->type == PROTO_FIXED32 ? 4 : 8);
    } else {
        cursor_fail(message);
    }
    if (field->number == 0)
        cursor_fail(message);
    return !message->failed;
}

struct slice proto_bytes(struct cursor *message, const struct proto_field *field)
{
    if (field->type != PROTO_SIZED)
        cursor_fail(message);
    return field->bytes;
}

uint64_t proto_number(struct cursor *message, const struct proto_field *field)
{
    if (field->type != PROTO_VARINT)
        cursor_fail(message);
    return field->value;
}

bool proto_find(struct cursor *message, uint64_t number, struct slice *bytes)
{
    for (struct proto_field field; proto_next(message, &field);) {
        if (field.number == number) {
            *bytes = field.bytes;
            return true;
        }
    }
    return false;
}

void proto_add_number(struct buffer *to, unsigned number, uint64_t value)
{
    if (value == 0)
        return;
    buffer_add_byte(to, proto_tag(number, PROTO_VARINT));
    buffer_add_varint(to, value);
}

void proto_add_text(struct buffer *to, unsigned number, struct slice text)
{
    struct buffer printable = {0};
    text_add_printable(&printable, text);
    proto_add_bytes(to, number, buffer_slice(&printable));
    buffer_free(&printable);
}
