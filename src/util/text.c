#include "util/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/wire.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd" /* U+FFFD */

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

size_t text_ascii_size(struct slice text)
{
    size_t size = 0;
    while (size + 8 <= text.size && !(u64_get(text.data + size) & UINT64_C(0x8080808080808080)))
        size += 8;
    while (size < text.size && text.data[size] < 0x80)
        size++;
    return size;
}

bool text_is_utf8(struct slice text)
{
    for (size_t at = text_ascii_size(text), size; at < text.size; at += size) {
        size = text.data[at] < 0x80 ? 1
                                    : text_character_size(slice_of(text.data + at, text.size - at));
        if (size == 0)
            return false;
    }
    return true;
}

size_t text_count_line_breaks(struct slice text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '\n';
    return count;
}

static unsigned code_point_of(struct slice character)
{
    if (character.size == 1)
        return character.data[0];
    unsigned point = character.data[0] & (0x7fU >> character.size);
    for (size_t i = 1; i < character.size; i++)
        point = point << 6 | (character.data[i] & 0x3f);
    return point;
}

static bool needs_escape(unsigned point, enum quote_style style)
{
    if (point < 0x80 || style == QUOTE_JSON)
        return point < 0x20 || point == 0x7f;
    /* C1 controls, line separators, changes of direction, the byte order mark, non-characters. */
    return point < 0xa0 || (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069) || point == 0xfeff || point == 0xfffe ||
           point == 0xffff || (point == 0xa0 && style == QUOTE_CONFIG);
}

void text_add_quoted(struct buffer *to, struct slice text, enum quote_style style)
{
    bool is_config = style == QUOTE_CONFIG;
    buffer_add_byte(to, '"');
    while (text.size > 0) {
        bool valid;
        struct slice character = take_character(&text, &valid);
        unsigned point = code_point_of(character);
        if (!valid)
            buffer_add_text(to, is_config ? "?" : REPLACEMENT_CHARACTER);
        else if (point == '"' || point == '\\')
            buffer_add(to, (uint8_t[]){'\\', (uint8_t)point}, 2);
        else if (point == '\n' && !is_config)
            buffer_add_text(to, "\\n");
        else if (point == '$' && is_config && text.size > 0 && text.data[0] == '{')
            buffer_add_text(to, "$$");
        else if (needs_escape(point, style))
            buffer_format(to, "\\u%04x", point);
        else
            buffer_add_slice(to, character);
    }
    buffer_add_byte(to, '"');
}

/* Whether eight bytes are ASCII, and need no escape in JSON. Each term sets the top bit of some
 * byte if there is one of its kind: a control character, DEL or above, a quote, a backslash. */
static inline bool is_plain_word(uint64_t word)
{
    const uint64_t each = UINT64_C(0x0101010101010101);
    return !(((word - ' ' * each) | word | (word + each) | ((word ^ '"' * each) - each) |
              ((word ^ '\\' * each) - each)) &
             0x80 * each);
}

static bool is_plain(struct slice text)
{
    if (text.size < 8) {
        uint8_t word[8] = "        ";
        slice_put(word, text);
        return is_plain_word(u64_get(word));
    }
    for (size_t at = 0; at + 8 < text.size; at += 8)
        if (!is_plain_word(u64_get(text.data + at)))
            return false;
    return is_plain_word(u64_get(text.data + text.size - 8));
}

void text_add_json(struct buffer *to, struct slice text)
{
    if (!is_plain(text)) {
        text_add_quoted(to, text, QUOTE_JSON);
        return;
    }
    uint8_t *at = buffer_reserve(to, text.size + 2);
    *at = '"';
    at = slice_put_short(at + 1, text);
    *at = '"';
    buffer_commit(to, at + 1);
}

size_t text_json_size_bound(struct slice text, bool is_utf8)
{
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte == '"' || byte == '\\' || byte == '\n')
            size += 2;
        else if (byte < 0x20 || byte == 0x7f)
            size += 6;
        else
            size += byte >= 0x80 && !is_utf8 ? 3 : 1;
    }
    return size;
}

static bool is_printable(unsigned point)
{
    bool is_control = point < 0x20 || (point >= 0x7f && point < 0xa0);
    bool is_noncharacter = (point >= 0xfdd0 && point <= 0xfdef) || (point & 0xffff) >= 0xfffe;
    return !is_control && !is_noncharacter;
}

void text_add_printable(struct buffer *to, struct slice text)
{
    while (text.size > 0) {
        bool valid;
        struct slice character = take_character(&text, &valid);
        if (valid && is_printable(code_point_of(character)))
            buffer_add_slice(to, character);
        else
            for (size_t i = 0; i < character.size; i++)
                buffer_format(to, "\\x%02x", character.data[i]);
    }
}

static int hex_value(uint8_t digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    digit |= 0x20;
    return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

bool text_read_url_escape(struct slice text, uint8_t *byte)
{
    if (text.size < URL_ESCAPE_BYTES || text.data[0] != '%')
        return false;
    int high = hex_value(text.data[1]), low = hex_value(text.data[2]);
    if (high < 0 || low < 0)
        return false;
    *byte = (uint8_t)(high << 4 | low);
    return true;
}

uint8_t *text_put_number(uint8_t *to, uint64_t number)
{
    uint8_t *end = to + 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        end++;
    for (uint8_t *at = end; at > to; number /= 10)
        *--at = (uint8_t)('0' + number % 10);
    return end;
}

void text_add_count(struct buffer *to, const char *before, uint64_t count, const char *noun)
{
    buffer_format(to, "%s%" PRIu64 " %s%s", before, count, noun, text_plural(count));
}

struct number_text text_of_integer(int64_t value)
{
    struct number_text number;
    snprintf(number.text, sizeof number.text, "%" PRId64, value);
    return number;
}

/* Prints `near` with that many digits, and returns whether the text reads back as `value` by way
 * of a double, as Python reads it. Reading it directly as a float differs for a few texts, so
 * FLOAT_SHORTEST asks for both. */
static bool try_digits(struct number_text *number, int digits, double near, float value,
                       enum float_style style)
{
    snprintf(number->text, sizeof number->text, "%.*g", digits, near);
    return (float)strtod(number->text, NULL) == value &&
           (style != FLOAT_SHORTEST || strtof(number->text, NULL) == value);
}

struct number_text text_of_float(float value, enum float_style style)
{
    if (isnan(value))
        return (struct number_text){"NaN"};
    if (isinf(value))
        return value < 0 ? (struct number_text){"-Infinity"} : (struct number_text){"Infinity"};
    /* The gap above a power of two is twice the gap below it, so the nearest text may miss where
     * one a little higher fits. */
    bool may_round_up = style == FLOAT_SHORTEST && fabsf(frexpf(value, &(int){0})) == 0.5F;
    /* %g drops trailing zeros, so for a normal number FLT_DIG digits find any shorter text too. */
    int digits = style == FLOAT_7_OR_9                        ? 7
                 : style == FLOAT_SHORTEST && isnormal(value) ? FLT_DIG
                                                              : 1;
    struct number_text number;
    while (!try_digits(&number, digits, value, value, style) && digits < FLT_DECIMAL_DIG &&
           !(may_round_up && try_digits(&number, digits, value * (1 + 0x1p-26), value, style)))
        digits += style == FLOAT_7_OR_9 ? 2 : 1;
    if (style != FLOAT_7_OR_9 && !strpbrk(number.text, ".e"))
        memcpy(number.text + strlen(number.text), ".0", sizeof ".0");
    return number;
}

void text_add_float(struct buffer *to, float value)
{
    buffer_add_text(to, text_of_float(value, FLOAT_SHORTEST).text);
}

struct excerpt text_excerpt(struct slice text)
{
    struct excerpt excerpt;
    uint8_t *start = (uint8_t *)excerpt.text;
    uint8_t *to = start;
    while (text.size > 0 && (size_t)(to - start) + 4 + sizeof "..." <= sizeof excerpt.text) {
        bool valid;
        struct slice character = take_character(&text, &valid);
        to = slice_put(to, valid && character.data[0] ? character
                                                      : slice_of_text(REPLACEMENT_CHARACTER));
    }
    *slice_put(to, slice_of_text(text.size > 0 ? "..." : "")) = '\0';
    return excerpt;
}
