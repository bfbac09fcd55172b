#include "tools/inspect/quote.h"

#include "util/text.h"

static unsigned code_point_of(struct slice character)
{
    if (character.size == 1)
        return character.data[0];
    unsigned point = character.data[0] & (0x7fU >> character.size);
    for (size_t i = 1; i < character.size; i++)
        point = point << 6 | (character.data[i] & 0x3f);
    return point;
}

/* JSON allows these: C1 controls, line separators, changes of direction, and non-characters. */
static bool needs_escape(unsigned point)
{
    return (point >= 0x80 && point < 0xa0) || (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069) || point == 0xfeff || point == 0xfffe ||
           point == 0xffff;
}

void quote_add(struct buffer *to, struct slice text)
{
    struct buffer json = {0};
    text_add_json(&json, text);
    for (size_t at = 0, size; at < json.size; at += size) {
        size = text_character_size(slice_of(json.data + at, json.size - at));
        unsigned point = code_point_of(slice_of(json.data + at, size));
        if (needs_escape(point))
            buffer_format(to, "\\u%04x", point);
        else
            buffer_add(to, json.data + at, size);
    }
    buffer_free(&json);
}
