#include "schema/base64.h"

/* A digit's value plus one, or 0. A table, since branches on random digits are all mispredicted. */
#define RUN_OF_2(first, value) [(first)] = (value) + 1, [(first) + 1] = (value) + 2
#define RUN_OF_8(first, value)                                                                     \
    RUN_OF_2(first, value), RUN_OF_2((first) + 2, (value) + 2),                                    \
        RUN_OF_2((first) + 4, (value) + 4), RUN_OF_2((first) + 6, (value) + 6)
static const uint8_t digits[256] = {
    RUN_OF_8('A', 0),  RUN_OF_8('I', 8),  RUN_OF_8('Q', 16), RUN_OF_2('Y', 24), RUN_OF_8('a', 26),
    RUN_OF_8('i', 34), RUN_OF_8('q', 42), RUN_OF_2('y', 50), RUN_OF_8('0', 52), RUN_OF_2('8', 60),
    ['+'] = 63,        ['-'] = 63,        ['/'] = 64,        ['_'] = 64,
};

static size_t count_digits(struct slice text)
{
    if (text.size == 0 || text.size % 4 != 0 || text.data[text.size - 1] != '=')
        return text.size;
    return text.size - (text.data[text.size - 2] == '=' ? 2 : 1);
}

size_t base64_decoded_size(struct slice text)
{
    return count_digits(text) * 3 / 4;
}

bool base64_decode(struct slice text, uint8_t *to)
{
    size_t count = count_digits(text);
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t digit = digits[text.data[i]];
        if (digit == 0)
            return false;
        bits = bits << 6 | (digit - 1);
        if (i % 4 != 0)
            *to++ = (uint8_t)(bits >> (6 - 2 * (i % 4)));
    }
    return count % 4 != 1;
}
