#include "codec/json/escape.h"

#define UNIT_ESCAPE_SIZE 6
#define REPLACEMENT_CHARACTER 0xfffd

/* The UTF-16 unit of a \uXXXX at `at`, or -1. */
static int32_t read_unit(const uint8_t *at, const uint8_t *end)
{
    if (end - at < UNIT_ESCAPE_SIZE || at[0] != '\\' || at[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (size_t i = 2; i < UNIT_ESCAPE_SIZE; i++) {
        int letter = at[i] | 0x20;
        if (at[i] >= '0' && at[i] <= '9')
            unit = unit * 16 + (at[i] - '0');
        else if (letter >= 'a' && letter <= 'f')
            unit = unit * 16 + (letter - 'a' + 10);
        else
            return -1;
    }
    return unit;
}

/* Takes one \u escape, or the two of a surrogate pair. Returns the character, or -1. */
static int32_t take_character(const uint8_t **at, const uint8_t *end)
{
    int32_t high = read_unit(*at, end);
    if (high < 0)
        return -1;
    *at += UNIT_ESCAPE_SIZE;
    if (high < 0xd800 || high > 0xdfff)
        return high;
    int32_t low = read_unit(*at, end);
    if (high > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return REPLACEMENT_CHARACTER;
    *at += UNIT_ESCAPE_SIZE;
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

static uint8_t *put_utf8(uint8_t *to, int32_t character)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *to++ = (uint8_t)(leads[following] | character >> 6 * following);
    while (following-- > 0)
        *to++ = (uint8_t)(0x80 | (character >> 6 * following & 0x3f));
    return to;
}

uint8_t *json_unescape(struct slice text, uint8_t *to)
{
    static const uint8_t meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                          ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    const uint8_t *end = text.data + text.size;
    for (const uint8_t *at = text.data; at < end;) {
        if (*at != '\\') {
            *to++ = *at++;
        } else if (end - at > 1 && meanings[at[1]]) {
            *to++ = meanings[at[1]];
            at += 2;
        } else {
            int32_t character = take_character(&at, end);
            if (character < 0)
                return NULL;
            to = put_utf8(to, character);
        }
    }
    return to;
}
