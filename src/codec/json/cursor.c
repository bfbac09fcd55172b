#include "codec/json/cursor.h"

#include "codec/json/escape.h"
#include "util/text.h"

bool json_cursor_refuse(const struct json_index *index, uint32_t at, const char *expected)
{
    const struct json_text *text = &index->text;
    struct slice rest =
        slice_between(text->bytes + text->starts[at], text->bytes + text->starts[text->last] + 1);
    return refuse(index->refusal, REJECT_SYNTAX, NULL,
                  "invalid JSON at byte %u: expected %s, got %s", text->starts[at], expected,
                  text_excerpt(rest).text);
}

uint32_t json_cursor_skip_container(const struct json_index *index, uint32_t at)
{
    static const char *const descriptions[] = {
        [EXPECT_VALUE] = "a value",
        [EXPECT_FIRST_ITEM] = "a value or ']'",
        [EXPECT_FIRST_KEY] = "a quoted key or '}'",
        [EXPECT_KEY] = "a quoted key",
        [EXPECT_COLON] = "':'",
        [EXPECT_SEPARATOR] = "',' or the matching bracket",
    };
    struct json_cursor cursor = {index, index->text, at, at};
    struct grammar grammar = {0};
    while (cursor.at < cursor.text.last) {
        uint8_t c = json_cursor_peek(&cursor, 0);
        enum expectation expected = grammar.expects;
        if (!grammar_take(&grammar, c))
            return json_cursor_refuse(index, cursor.at, descriptions[expected]);
        cursor.at++;
        if (grammar.depth == 0)
            return cursor.at;
        /* A fast path for long arrays of plain values, which are common. */
        while (c == '[' && !json_is_punctuation(json_cursor_peek(&cursor, 0)) &&
               json_cursor_peek(&cursor, 1) == ',') {
            grammar.expects = grammar.depth > GRAMMAR_DEPTH ? grammar.expects : EXPECT_VALUE;
            cursor.at += 2;
        }
    }
    return json_cursor_refuse(index, cursor.text.last, "more closing brackets");
}

void json_cursor_unescape(const struct json_index *index, struct value *string)
{
    if (!memchr(string->text.data, '\\', string->text.size))
        return;
    uint8_t *start = index->text.mirror + (string->text.data - index->text.bytes);
    uint8_t *end = json_unescape(string->text, start);
    if (end)
        string->text = slice_between(start, end);
    else
        string->kind = VALUE_BAD_ESCAPE;
}

enum value_kind json_cursor_word_kind(struct slice word)
{
    if (slice_is(word, "null"))
        return VALUE_NULL;
    return slice_is(word, "true") || slice_is(word, "false") ? VALUE_BOOLEAN : VALUE_NUMBER;
}

bool json_cursor_next(struct json_cursor *cursor, struct json_item *item)
{
    bool is_object = cursor->text.bytes[cursor->text.starts[cursor->start]] == '{';
    item->key = slice_of_text("");
    return json_cursor_has_next(cursor) &&
           (!is_object || json_cursor_take_key(cursor, &item->key)) &&
           json_cursor_take_value(cursor, &item->value);
}

/* The list's position moves on with the cursor, so that the next call resumes there. */
size_t json_cursor_read_items(const struct json_index *index, struct value *list,
                              struct value *items, size_t capacity)
{
    struct json_cursor cursor = {index, index->text, list->position, list->position};
    if (json_cursor_peek(&cursor, 0) == '[' && json_cursor_peek(&cursor, 1) == ']')
        return 0;
    size_t count = 0;
    /* A fast path for a run of numbers, each directly before its comma. */
    for (; count < capacity && !json_is_closing(json_cursor_peek(&cursor, 0)); cursor.at += 2) {
        const uint8_t *start = cursor.text.bytes + cursor.text.starts[cursor.at + 1];
        if ((uint8_t)(*start - '-') > '9' - '-')
            break;
        const uint8_t *end = cursor.text.bytes + cursor.text.starts[cursor.at + 2];
        if (end[-1] <= ' ')
            break;
        items[count++] = (struct value){slice_between(start, end), VALUE_NUMBER, 0};
    }
    while (count < capacity && !json_is_closing(json_cursor_peek(&cursor, 0))) {
        if (json_cursor_take_value(&cursor, &items[count]))
            count++;
        else
            cursor.at = cursor.text.last;
    }
    list->position = cursor.at;
    return count;
}
