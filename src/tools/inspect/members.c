#include "tools/inspect/members.h"

#include "codec/json/escape.h"
#include "codec/json/split.h"

static bool is_one_of(uint8_t byte, const char *characters)
{
    return byte != '\0' && strchr(characters, byte);
}

static struct slice take(struct slice *rest, size_t size)
{
    struct slice taken = slice_of(rest->data, size);
    *rest = slice_of(rest->data + size, rest->size - size);
    return taken;
}

static bool take_text(struct slice *rest, struct value *value)
{
    for (size_t at = 1; at < rest->size; at += rest->data[at] == '\\' ? 2 : 1)
        if (rest->data[at] == '"') {
            *value = (struct value){slice_of(take(rest, at + 1).data + 1, at - 1), VALUE_TEXT, 0};
            return true;
        }
    return false;
}

static struct value take_word(struct slice *rest)
{
    size_t size = 0;
    while (size < rest->size && !is_one_of(rest->data[size], " \t\r\n,:]}"))
        size++;
    struct slice word = take(rest, size);
    if (slice_is(word, "true") || slice_is(word, "false"))
        return (struct value){word, VALUE_BOOLEAN, 0};
    return (struct value){word, slice_is(word, "null") ? VALUE_NULL : VALUE_NUMBER, 0};
}

static bool take_value(struct slice *rest, struct value *value)
{
    while (rest->size > 0 && is_one_of(rest->data[0], " \t\r\n,:"))
        take(rest, 1);
    if (rest->size == 0)
        return false;
    uint8_t first = rest->data[0];
    if (first == '"')
        return take_text(rest, value);
    if (first == '{' || first == '[')
        *value = (struct value){take(rest, split_first_value(*rest).size),
                                first == '{' ? VALUE_OBJECT : VALUE_LIST, 0};
    else
        *value = take_word(rest);
    return value->text.size > 0;
}

struct members members_of(struct slice container)
{
    bool has_keys = container.size > 0 && take(&container, 1).data[0] == '{';
    return (struct members){container, has_keys};
}

bool members_next(struct members *members, struct slice *key, struct value *value)
{
    if (members->has_keys) {
        if (!take_value(&members->rest, value) || value->kind != VALUE_TEXT)
            return false;
        *key = value->text;
    }
    return take_value(&members->rest, value);
}

bool members_unescape(struct buffer *to, struct slice text)
{
    uint8_t *end = json_unescape(text, buffer_reserve(to, text.size));
    if (end)
        buffer_commit(to, end);
    return end != NULL;
}
