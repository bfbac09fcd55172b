/* The fast path from a value to its payload, for the plain cases that make up nearly all traffic:
 * short integers, short decimals and short text. It reads digits eight at a time.
 *
 * It has no rules of its own. It either writes just what scalar_encode() would, or declines, and
 * then scalar_encode() converts the value or says what is wrong with it. */
#pragma once

#include "codec/value.h"
#include "schema/payload.h"
#include "util/proto.h"
#include "util/wire.h"

/* fast_scalar_put() needs this much room, and commits less than 127 bytes of it. */
#define FAST_SCALAR_ROOM 144
#define FAST_SCALAR_TEXT_MAX 120

enum fast_scalar_way {
    FAST_SCALAR_NEVER,
    FAST_SCALAR_INTEGER,
    FAST_SCALAR_FLOAT,
    FAST_SCALAR_TEXT,
};

struct fast_scalar {
    enum fast_scalar_way way;
    int64_t scale; /* from a timestamp's unit to microseconds; else 1 */
    int64_t min, max;
    double real_min, real_max;
};

struct fast_scalar fast_scalar_for(const struct feature *feature);

#define FAST_SCALAR_FLOATS_MAX 32

/* For vectors, the bulk of sensor data: puts as many of the first values as it can, as floats, and
 * returns how many. */
size_t fast_scalar_put_floats(const struct fast_scalar *fast, const struct value *values,
                              size_t count, uint8_t *to);

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* The number that the first `count` bytes of `word` spell, for 1 to 8 of them. If one is no digit,
 * bits are set in `*faults`. */
ALWAYS_INLINE uint64_t fast_scalar_join_word(uint64_t word, size_t count, uint64_t *faults)
{
    word = (word ^ EACH_BYTE('0')) << (64 - 8 * count);
    *faults |= (word | (word + EACH_BYTE(0x80 - 10))) & EACH_BYTE(0x80);
    /* Each line joins neighbours: digits to pairs, pairs to fours, and the two fours. */
    word = (word * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ff;
    word = (word * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffff;
    return word * (UINT64_C(10000) << 32 | 1) >> 32;
}

/* The same for 1 to 16 bytes in memory. */
ALWAYS_INLINE uint64_t fast_scalar_join(const uint8_t *digits, size_t count, uint64_t *faults)
{
    if (count <= 8)
        return fast_scalar_join_word(u64_get(digits), count, faults);
    return fast_scalar_join_word(u64_get(digits), count - 8, faults) * 100000000 +
           fast_scalar_join_word(u64_get(digits + count - 8), 8, faults);
}

ALWAYS_INLINE uint8_t *fast_scalar_put_integer(const struct fast_scalar *fast, struct slice text,
                                               uint8_t *to)
{
    const uint8_t *digits = text.data;
    size_t count = text.size;
    bool is_negative = false;
    if (UNLIKELY(digits[0] <= '0')) {
        is_negative = digits[0] == '-';
        digits += is_negative;
        count -= is_negative;
        if (digits[0] == '0' && count > 1)
            return NULL;
    }
    if (count - 1 >= 16)
        return NULL;
    uint64_t faults = 0;
    int64_t value;
    int64_t magnitude = (int64_t)fast_scalar_join(digits, count, &faults);
    if (faults || __builtin_mul_overflow(is_negative ? -magnitude : magnitude, fast->scale, &value))
        return NULL;
    return value >= fast->min && value <= fast->max ? varint_put_word(to, (uint64_t)value) : NULL;
}

/* How many of a word's bytes come before its first point; 8 if it has none. */
ALWAYS_INLINE size_t fast_scalar_find_point(uint64_t word)
{
    word ^= EACH_BYTE('.');
    uint64_t zeros = (word - EACH_BYTE(1)) & ~word & EACH_BYTE(0x80);
    return zeros ? (size_t)__builtin_ctzll(zeros) / 8 : 8;
}

/* A decimal as a quotient. With at most 15 digits both sides are exact as doubles, so the one
 * division rounds correctly (Clinger). */
ALWAYS_INLINE bool fast_scalar_read_decimal(struct slice text, double *dividend, double *divisor)
{
    /* The sign selects a row of this table, since a branch on it would often be mispredicted. */
    static const double powers[2][15] = {
        {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14},
        {-1e0, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7, -1e8, -1e9, -1e10, -1e11, -1e12, -1e13,
         -1e14},
    };
    bool is_negative = text.data[0] == '-';
    const uint8_t *digits = text.data + is_negative;
    size_t count = text.size - is_negative;
    uint64_t word = u64_get(digits);
    uint64_t faults = 0;
    size_t whole = fast_scalar_find_point(word);
    whole = MIN(whole, count);
    if (count > 16 || whole == 0 || ((digits[0] == '0') & (whole > 1)))
        return false;
    size_t places = count - MIN(whole + 1, count);
    if (LIKELY(count <= 9 && places >= 1 && places <= 7)) {
        /* The usual form fits one word, once the fraction has moved up into the point's place. */
        uint64_t fraction = UINT64_MAX << 8 * whole;
        uint64_t closed = (word & ~fraction) | (u64_get(digits + 1) & fraction);
        *dividend = (double)(int64_t)fast_scalar_join_word(closed, count - 1, &faults);
        *divisor = powers[is_negative][places];
        return !faults;
    }
    uint64_t joined = fast_scalar_join_word(word, whole, &faults);
    if (whole < count) {
        if (places == 0 || digits[whole] != '.')
            return false;
        joined = joined * (uint64_t)(int64_t)powers[0][places] +
                 fast_scalar_join(digits + whole + 1, places, &faults);
    }
    *dividend = (double)(int64_t)joined;
    *divisor = powers[is_negative][places];
    return !faults;
}

ALWAYS_INLINE uint8_t *fast_scalar_put_float(const struct fast_scalar *fast, struct slice text,
                                             uint8_t *to)
{
    double dividend;
    double divisor;
    if (!fast_scalar_read_decimal(text, &dividend, &divisor))
        return NULL;
    double value = dividend / divisor;
    if (value < fast->real_min || value > fast->real_max)
        return NULL;
    float narrow = (float)value;
    memcpy(to, &narrow, sizeof narrow);
    return to + sizeof narrow;
}

ALWAYS_INLINE uint8_t *fast_scalar_put_text(struct slice text, uint8_t *to)
{
    if (text.size > FAST_SCALAR_TEXT_MAX)
        return NULL;
    *to++ = proto_tag(LIST_VALUE_FIELD, PROTO_SIZED);
    *to++ = (uint8_t)text.size;
    for (size_t done = 0; done < text.size; done += 16)
        memcpy(to + done, text.data + done, 16);
    return to + text.size;
}

/* Returns the end of the payload, or NULL to decline. */
ALWAYS_INLINE uint8_t *fast_scalar_put(const struct fast_scalar *fast, const struct value *value,
                                       uint8_t *to)
{
    if (fast->way == FAST_SCALAR_TEXT)
        return value->kind == VALUE_TEXT ? fast_scalar_put_text(value->text, to) : NULL;
    if (value->kind != VALUE_NUMBER && value->kind != VALUE_TEXT)
        return NULL;
    if (fast->way == FAST_SCALAR_INTEGER)
        return fast_scalar_put_integer(fast, value->text, to);
    return fast->way == FAST_SCALAR_FLOAT ? fast_scalar_put_float(fast, value->text, to) : NULL;
}
