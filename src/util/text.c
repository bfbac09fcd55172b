#include "util/text.h"

size_t text_character_size(struct slice text)
{
    if (text.size == 0)
        return 0;
    uint8_t lead = text.data[0];
    if (lead < 0x80)
        return 1;
    size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc2 || lead > 0xf4 || size > text.size)
        return 0;
    /* The second byte's range rules out overlong forms, surrogates and values past U+10FFFF. */
    uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (text.data[1] < low || text.data[1] > high)
        return 0;
    for (size_t i = 2; i < size; i++)
        if ((text.data[i] & 0xc0) != 0x80)
            return 0;
    return size;
}

/* Takes the next character off `text`; or one byte, with `*valid` false. */
static struct slice take_character(struct slice *text, bool *valid)
{
    size_t size = text_character_size(*text);
    *valid = size > 0;
    struct slice character = slice_of(text->data, *valid ? size : 1);
    *text = slice_of(text->data + character.size, text->size - character.size);
    return character;
}

bool text_is_utf8(struct slice text)
{
    bool valid = true;
    while (valid && text.size > 0)
        take_character(&text, &valid);
    return valid;
}

void text_add_json(struct buffer *to, struct slice text)
{
    buffer_add_byte(to, '"');
    while (text.size > 0) {
        bool valid;
        struct slice character = take_character(&text, &valid);
        uint8_t first = character.data[0];
        if (!valid)
            buffer_add_text(to, "\xef\xbf\xbd");
        else if (first == '"' || first == '\\')
            buffer_add(to, (uint8_t[]){'\\', first}, 2);
        else if (first == '\n')
            buffer_add_text(to, "\\n");
        else if (first < 0x20 || first == 0x7f)
            buffer_format(to, "\\u%04x", first);
        else
            buffer_add_slice(to, character);
    }
    buffer_add_byte(to, '"');
}

void text_add_printable(struct buffer *to, struct slice text)
{
    while (text.size > 0) {
        bool valid;
        struct slice character = take_character(&text, &valid);
        uint8_t first = character.data[0];
        if (valid && first >= 0x20 && first != 0x7f && (first != 0xc2 || character.data[1] >= 0xa0))
            buffer_add_slice(to, character);
        else
            for (size_t i = 0; i < character.size; i++)
                buffer_format(to, "\\x%02x", character.data[i]);
    }
}

uint8_t *text_put_number(uint8_t *to, uint64_t number)
{
    uint8_t digits[20];
    uint8_t *first = digits + sizeof digits;
    do
        *--first = (uint8_t)('0' + number % 10);
    while (number /= 10);
    return slice_put(to, slice_between(first, digits + sizeof digits));
}

void text_add_base64(struct buffer *to, struct slice bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t count = MIN(bytes.size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)bytes.data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            buffer_add_byte(to, i <= count ? (uint8_t)digits[(group >> (18 - 6 * i)) & 63] : '=');
    }
}

struct excerpt text_excerpt(struct slice text)
{
    struct excerpt excerpt;
    uint8_t *start = (uint8_t *)excerpt.text;
    uint8_t *to = start;
    while (text.size > 0 && (size_t)(to - start) + 4 + sizeof "..." <= sizeof excerpt.text) {
        bool valid;
        struct slice character = take_character(&text, &valid);
        to = slice_put(to, valid && character.data[0] ? character : slice_of_text("\xef\xbf\xbd"));
    }
    *slice_put(to, slice_of_text(text.size > 0 ? "..." : "")) = '\0';
    return excerpt;
}
