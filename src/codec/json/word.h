/* Words: JSON's numbers, true, false and null, exactly as the standard spells them.
 *
 * Each function returns the end of what starts at `at`, or NULL if that is malformed. The text must
 * have a brace further on, at which every word stops, and eight readable bytes after that. */
#pragma once

#include "util/wire.h"

/* Looks at eight bytes at once. A carry can spoil only bytes after the first that is no digit. */
ALWAYS_INLINE const uint8_t *json_skip_digits(const uint8_t *start)
{
    const uint64_t each = UINT64_C(0x0101010101010101);
    for (const uint8_t *at = start;; at += 8) {
        uint64_t values = u64_get(at) ^ '0' * each;
        uint64_t others = (values | (values + (0x80 - 10) * each)) & 0x80 * each;
        if (others) {
            at += (unsigned)__builtin_ctzll(others) / 8;
            return at > start ? at : NULL;
        }
    }
}

ALWAYS_INLINE const uint8_t *json_skip_number(const uint8_t *at)
{
    at += *at == '-';
    at = *at == '0' ? at + 1 : json_skip_digits(at);
    if (at && *at == '.')
        at = json_skip_digits(at + 1);
    if (at && (*at | 0x20) == 'e')
        at = json_skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

static inline const uint8_t *json_skip_literal(const uint8_t *at)
{
    for (const char *word = *at == 't' ? "true" : *at == 'f' ? "false" : "null"; *word; word++)
        if (*at++ != (uint8_t)*word)
            return NULL;
    return at;
}
