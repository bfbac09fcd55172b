#include "net/tokens.h"

/* Loops once for each byte of `given`, whose length the sender knows anyway. */
static bool is_same(const char *token, struct slice given)
{
    size_t size = strlen(token);
    /* Volatile, or the compiler would be free to stop at the first difference. */
    volatile size_t difference = size ^ given.size;
    for (size_t i = 0; i < given.size; i++)
        difference |= (uint8_t)token[i * (i < size)] ^ given.data[i];
    return difference == 0;
}

bool tokens_admit(const struct names *tokens, struct slice given)
{
    if (tokens->count == 0)
        return true;
    if (given.size > ACCESS_TOKEN_MAX)
        return false;
    size_t matches = 0;
    for (size_t i = 0; i < tokens->count; i++)
        matches += is_same(tokens->items[i], given);
    return matches > 0;
}
