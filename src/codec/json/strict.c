#include "codec/json/strict.h"

#include <ctype.h>

#include "codec/json/grammar.h"
#include "codec/json/word.h"
#include "util/text.h"

/* Each skip function returns the end of what starts at `at`, or NULL if that is malformed. The text
 * ends with a brace, at which numbers, words and hex digits stop. */

ALWAYS_INLINE const uint8_t *skip_word(const uint8_t *at)
{
    at = *at <= '9' ? json_skip_number(at) : json_skip_literal(at);
    return at && (json_is_punctuation(*at) || json_is_space(*at)) ? at : NULL;
}

static bool is_unit(const uint8_t *at)
{
    return at[0] == '\\' && at[1] == 'u' && isxdigit(at[2]) && isxdigit(at[3]) && isxdigit(at[4]) &&
           isxdigit(at[5]);
}

static bool is_surrogate(const uint8_t *unit, const char *second_digits)
{
    return tolower(unit[2]) == 'd' && strchr(second_digits, tolower(unit[3]));
}

static const uint8_t *skip_escape(const uint8_t *at)
{
    if (at[1] != '\0' && strchr("\"\\/bfnrt", at[1]))
        return at + 2;
    if (!is_unit(at) || is_surrogate(at, "cdef"))
        return NULL;
    if (!is_surrogate(at, "89ab"))
        return at + 6;
    return is_unit(at + 6) && is_surrogate(at + 6, "cdef") ? at + 12 : NULL;
}

static const uint8_t *skip_string(const uint8_t *at, const uint8_t *end)
{
    for (at++; at && at < end - 1 && *at >= ' '; at = *at == '\\' ? skip_escape(at) : at + 1)
        if (*at == '"')
            return at + 1;
    return NULL;
}

bool json_is_strict_object(struct slice text)
{
    if (text.size < 2 || text.data[0] != '{' || text.data[text.size - 1] != '}')
        return false;
    struct grammar grammar = {0};
    const uint8_t *at = text.data, *end = text.data + text.size;
    do {
        while (json_is_space(*at))
            at++;
        if (!grammar_take(&grammar, *at) || grammar.depth > GRAMMAR_DEPTH)
            return false;
        at = json_is_punctuation(*at) ? at + 1 : *at == '"' ? skip_string(at, end) : skip_word(at);
    } while (at && at < end && grammar.depth > 0);
    return at == end && grammar.depth == 0 && text_is_utf8(text);
}

static bool has_strict_escapes(const uint8_t *at, const uint8_t *end)
{
    while ((at = memchr(at, '\\', (size_t)(end - at))))
        if (!(at = skip_escape(at)))
            return false;
    return true;
}

/* The tokenizer has checked the strings but for their escapes, and the reader the grammar. */
bool json_is_strict_event(const struct json_text *text)
{
    assert(!text->is_flat);
    const uint8_t *bytes = text->bytes;
    size_t depth = 1;
    for (const uint32_t *start = text->starts + 1, *last = text->starts + text->last;
         start < last;) {
        const uint8_t *at = bytes + *start++;
        if (*at != '"') {
            if (json_is_punctuation(*at)) {
                depth += (size_t)json_is_opening(*at) - json_is_closing(*at);
                if (depth > GRAMMAR_DEPTH)
                    return false;
                continue;
            }
            if (!skip_word(at))
                return false;
        }
        /* A colon, a comma or a closing bracket follows. Only the brackets are above ':'. */
        depth -= bytes[*start++] > ':';
    }
    return !text->mirror || has_strict_escapes(text->bytes, text->bytes + text->starts[text->last]);
}
