/* The cursor: walks the items of one array, or the members of one object, in an indexed event.
 *
 * All code that looks into an event goes through it:
 *
 *     struct json_cursor cursor = json_cursor_enter(index, container.position);
 *     for (struct json_item item; json_cursor_next(&cursor, &item);)
 *         ...
 *
 * An item that is an array or an object is stepped over, without recursion and with only its
 * brackets and separators checked. To look inside, enter it with a cursor of its own, at any time
 * until the next event is indexed; values last as long. A cursor is a plain struct that owns
 * nothing. It resolves the escapes in strings, and converts nothing else.
 *
 * json_cursor_next() is for text whose syntax has been checked, as json_reader_open_event() does.
 * The steps that it is made of report faults to the index's refusal, and are inline for the reader.
 *
 * A cursor never passes a closing bracket that it did not open. The event's last token is one, so
 * no step needs a bounds check. */
#pragma once

#include "codec/json/grammar.h"
#include "codec/json/index.h"

/* The position of the event itself. */
#define JSON_ROOT 0

struct json_cursor {
    const struct json_index *index;
    struct json_text text; /* a copy of the index's, which can stay in registers */
    uint32_t start;        /* the token at which it entered */
    uint32_t at;           /* between items: the opening bracket, a comma or the closing bracket */
};

struct json_item {
    struct slice key; /* empty in an array */
    struct value value;
};

/* False at the end of the array or object. */
bool json_cursor_next(struct json_cursor *cursor, struct json_item *item);
/* Takes up to `capacity` items off the front of the array `list`, and returns how many. */
size_t json_cursor_read_items(const struct json_index *index, struct value *list,
                              struct value *items, size_t capacity);

/* The slow paths of the inline steps. */

/* Reports that the token `at` is not what was `expected`, and returns false. */
bool json_cursor_refuse(const struct json_index *index, uint32_t at, const char *expected);
/* Returns the token after the array or object at `at`, or 0 after reporting a fault. */
uint32_t json_cursor_skip_container(const struct json_index *index, uint32_t at);
void json_cursor_unescape(const struct json_index *index, struct value *string);
enum value_kind json_cursor_word_kind(struct slice word);

/* The first byte of the token that lies `ahead` tokens on. */
static inline uint8_t json_cursor_peek(const struct json_cursor *cursor, uint32_t ahead)
{
    return cursor->text.bytes[cursor->text.starts[cursor->at + ahead]];
}

/* `position` is JSON_ROOT, or that of a value of the kind VALUE_LIST or VALUE_OBJECT. */
static inline struct json_cursor json_cursor_enter(const struct json_index *index,
                                                   uint32_t position)
{
    struct json_cursor cursor = {index, index->text, position, position};
    cursor.at += json_cursor_peek(&cursor, 1) == json_closing_for(json_cursor_peek(&cursor, 0));
    return cursor;
}

static inline bool json_cursor_has_next(const struct json_cursor *cursor)
{
    return json_cursor_peek(cursor, 0) == ',' || cursor->at == cursor->start;
}

/* The text of a string or word, `ahead` tokens on. */
ALWAYS_INLINE struct slice json_cursor_token(const struct json_cursor *cursor, uint32_t ahead)
{
    const uint32_t *start = &cursor->text.starts[cursor->at + ahead];
    const uint8_t *end = cursor->text.bytes + start[1];
    while (json_is_space(end[-1]))
        end--;
    return slice_between(cursor->text.bytes + start[0], end);
}

ALWAYS_INLINE struct slice json_cursor_string(const struct json_cursor *cursor, uint32_t ahead)
{
    struct slice quoted = json_cursor_token(cursor, ahead);
    return slice_of(quoted.data + 1, quoted.size - 2);
}

/* Moves from before a member to its colon. A key with a bad escape is given as it was written. */
ALWAYS_INLINE bool json_cursor_take_key(struct json_cursor *cursor, struct slice *key)
{
    if (json_cursor_peek(cursor, 1) != '"' || json_cursor_peek(cursor, 2) != ':') {
        bool has_key = json_cursor_peek(cursor, 1) == '"';
        json_cursor_refuse(cursor->index, cursor->at + 1 + has_key,
                           has_key ? "':'" : "a quoted key");
        return false;
    }
    *key = json_cursor_string(cursor, 1);
    if (cursor->text.mirror) {
        struct value string = {*key, VALUE_TEXT, 0};
        json_cursor_unescape(cursor->index, &string);
        *key = string.text;
    }
    cursor->at += 2;
    return true;
}

/* Moves from the token before a value to the token after it. */
ALWAYS_INLINE bool json_cursor_skip_value(struct json_cursor *cursor)
{
    if (!json_is_punctuation(json_cursor_peek(cursor, 1))) {
        cursor->at += 2;
        return true;
    }
    cursor->at = json_cursor_skip_container(cursor->index, cursor->at + 1);
    return cursor->at != 0;
}

/* The same, and fills `value`. */
ALWAYS_INLINE bool json_cursor_take_value(struct json_cursor *cursor, struct value *value)
{
    uint8_t c = json_cursor_peek(cursor, 1);
    if (c == '"') {
        value->text = json_cursor_string(cursor, 1);
        value->kind = VALUE_TEXT;
        if (cursor->text.mirror)
            json_cursor_unescape(cursor->index, value);
    } else if (json_is_punctuation(c)) {
        uint32_t first = cursor->at + 1;
        if (!json_cursor_skip_value(cursor))
            return false;
        const uint32_t *starts = cursor->text.starts;
        struct slice text = slice_between(cursor->text.bytes + starts[first],
                                          cursor->text.bytes + starts[cursor->at - 1] + 1);
        *value = (struct value){text, c == '[' ? VALUE_LIST : VALUE_OBJECT, first};
        return true;
    } else {
        value->text = json_cursor_token(cursor, 1);
        value->kind = c <= '9' ? VALUE_NUMBER : json_cursor_word_kind(value->text);
    }
    cursor->at += 2;
    return true;
}
