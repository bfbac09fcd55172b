/* JSON's grammar, as a state machine that is fed the first byte of each token. It checks brackets
 * and separators, and not what a string or a number holds.
 *
 * It allocates nothing, whatever the depth: its stack is one word. So beyond GRAMMAR_DEPTH levels,
 * far deeper than any value that is read, brackets are only counted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GRAMMAR_DEPTH 64

enum expectation {
    EXPECT_VALUE,
    EXPECT_FIRST_ITEM,
    EXPECT_FIRST_KEY,
    EXPECT_KEY,
    EXPECT_COLON,
    EXPECT_SEPARATOR,
};

/* A zeroed struct expects one value, which is whole when `depth` is 0 again. */
struct grammar {
    uint64_t objects; /* a bit for each open bracket, innermost lowest: set for an object */
    size_t depth;
    enum expectation expects;
};

static inline bool json_is_space(uint8_t c)
{
    return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t');
}

static inline bool json_is_opening(uint8_t c)
{
    return c == '{' || c == '[';
}

static inline bool json_is_closing(uint8_t c)
{
    return c == '}' || c == ']';
}

static inline uint8_t json_closing_for(uint8_t opening)
{
    return opening == '{' ? '}' : ']';
}

static inline bool json_is_punctuation(uint8_t c)
{
    static const bool table[256] = {
        ['{'] = 1, ['}'] = 1, ['['] = 1, [']'] = 1, [':'] = 1, [','] = 1};
    return table[c];
}

static inline bool grammar_take_value(struct grammar *grammar, uint8_t c)
{
    grammar->expects = EXPECT_SEPARATOR;
    if (!json_is_opening(c))
        return !json_is_punctuation(c);
    if (++grammar->depth <= GRAMMAR_DEPTH) {
        grammar->objects = grammar->objects << 1 | (c == '{');
        grammar->expects = c == '{' ? EXPECT_FIRST_KEY : EXPECT_FIRST_ITEM;
    }
    return true;
}

static inline bool grammar_take_closing(struct grammar *grammar, uint8_t c)
{
    bool matches = c == (grammar->objects & 1 ? '}' : ']');
    grammar->objects >>= 1;
    grammar->depth--;
    grammar->expects = EXPECT_SEPARATOR;
    return matches;
}

/* Whether a token that starts with `c` may come next. */
static inline bool grammar_take(struct grammar *grammar, uint8_t c)
{
    if (grammar->depth > GRAMMAR_DEPTH) {
        grammar->depth += json_is_opening(c);
        grammar->depth -= json_is_closing(c);
        return true;
    }
    switch (grammar->expects) {
    case EXPECT_VALUE:
        return grammar_take_value(grammar, c);
    case EXPECT_FIRST_ITEM:
        return c == ']' ? grammar_take_closing(grammar, c) : grammar_take_value(grammar, c);
    case EXPECT_FIRST_KEY:
    case EXPECT_KEY:
        if (c == '}' && grammar->expects == EXPECT_FIRST_KEY)
            return grammar_take_closing(grammar, c);
        grammar->expects = EXPECT_COLON;
        return c == '"';
    case EXPECT_COLON:
        grammar->expects = EXPECT_VALUE;
        return c == ':';
    case EXPECT_SEPARATOR:
        break;
    }
    if (c != ',')
        return grammar_take_closing(grammar, c);
    grammar->expects = grammar->objects & 1 ? EXPECT_KEY : EXPECT_VALUE;
    return true;
}
