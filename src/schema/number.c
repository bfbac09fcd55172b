#include "schema/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/macros.h"

/* Far more than a text has digits, so that a larger exponent means the same. */
#define EXPONENT_MAX ((int64_t)1 << 40)
/* This many digits always fit in 64 bits. */
#define WORD_DIGITS 19
/* A point halfway between two doubles has at most 767 significant digits. */
#define DECIDING_DIGITS 768

static bool take_sign(const uint8_t **at, const uint8_t *end)
{
    if (*at == end || (**at != '-' && **at != '+'))
        return false;
    return *(*at)++ == '-';
}

static struct slice take_digits(const uint8_t **at, const uint8_t *end)
{
    const uint8_t *start = *at;
    const uint8_t *next = start;
    while (next < end && *next >= '0' && *next <= '9')
        next++;
    *at = next;
    return slice_between(start, next);
}

static bool take_exponent(const uint8_t **at, const uint8_t *end, int64_t *exponent)
{
    bool is_negative = take_sign(at, end);
    struct slice digits = take_digits(at, end);
    int64_t value = 0;
    for (size_t i = 0; i < digits.size && value < EXPONENT_MAX; i++)
        value = value * 10 + (digits.data[i] - '0');
    *exponent = is_negative ? -value : value;
    return digits.size > 0;
}

bool number_parse(struct slice text, struct number *number)
{
    if (text.size == 0)
        return false;
    const uint8_t *at = text.data;
    const uint8_t *end = at + text.size;
    number->is_negative = take_sign(&at, end);
    number->whole = take_digits(&at, end);
    at += at < end && *at == '.';
    number->fraction = take_digits(&at, end);
    number->exponent = 0;
    if (at < end && (*at == 'e' || *at == 'E')) {
        at++;
        if (!take_exponent(&at, end, &number->exponent))
            return false;
    }
    return at == end && number->whole.size + number->fraction.size > 0;
}

/* C lets printf() add a note in brackets, and on Windows it does: nan(ind), nan(snan). */
static bool is_nan(struct slice text)
{
    return slice_is_caseless(text, "nan") ||
           (text.size > 4 && slice_is_caseless(slice_of(text.data, 4), "nan(") &&
            text.data[text.size - 1] == ')');
}

bool number_parse_special(struct slice text, double *value)
{
    if (text.size == 0)
        return false;
    const uint8_t *at = text.data;
    bool is_negative = take_sign(&at, text.data + text.size);
    struct slice word = slice_between(at, text.data + text.size);
    if (is_nan(word))
        *value = NAN;
    else if (slice_is_caseless(word, "inf") || slice_is_caseless(word, "infinity"))
        *value = is_negative ? -INFINITY : INFINITY;
    else
        return false;
    return true;
}

bool number_is_integer_text(struct slice text)
{
    if (text.size == 0)
        return false;
    const uint8_t *at = text.data;
    const uint8_t *end = at + text.size;
    take_sign(&at, end);
    return take_digits(&at, end).size > 0 && at == end;
}

static unsigned digit_at(const struct number *number, size_t index)
{
    size_t whole = number->whole.size;
    return (index < whole ? number->whole.data[index] : number->fraction.data[index - whole]) - '0';
}

/* A number's digits without the zeros at either end. It is these, times 10^`exponent`. */
struct significand {
    size_t first;
    size_t count;
    int64_t exponent;
};

static struct significand find_significand(const struct number *number)
{
    size_t first = 0;
    size_t end = number->whole.size + number->fraction.size;
    while (end > 0 && digit_at(number, end - 1) == 0)
        end--;
    while (first < end && digit_at(number, first) == 0)
        first++;
    int64_t exponent = number->exponent + (int64_t)number->whole.size - (int64_t)end;
    return (struct significand){first, end - first, end > 0 ? exponent : 0};
}

static uint64_t join_digits(const struct number *number, size_t first, size_t count)
{
    uint64_t value = 0;
    for (size_t i = first; i < first + count; i++)
        value = value * 10 + digit_at(number, i);
    return value;
}

enum number_fit number_to_int64(const struct number *number, int shift, int64_t *value)
{
    struct significand digits = find_significand(number);
    int64_t exponent = digits.count > 0 ? digits.exponent + shift : 0;
    int64_t places = MAX((int64_t)digits.count + exponent, 0);
    if (places > WORD_DIGITS)
        return NUMBER_OVERFLOW;
    uint64_t magnitude = join_digits(number, digits.first, MIN((size_t)places, digits.count));
    for (int64_t i = 0; i < exponent; i++)
        magnitude *= 10;
    if (magnitude > (uint64_t)INT64_MAX + number->is_negative)
        return NUMBER_OVERFLOW;
    *value = (int64_t)(number->is_negative ? -magnitude : magnitude);
    return exponent < 0 ? NUMBER_TRUNCATED : NUMBER_EXACT;
}

/* digits / 10^places, for the 17 digits that Python prints. Ten is five times two, and dividing
 * by two is exact. The quotient has at least 64 bits, so its lowest can stand for the remainder. */
static double divide_exactly(uint64_t digits, int places)
{
    uint64_t divisor = 1;
    for (int i = 0; i < places; i++)
        divisor *= 5;
    int shift = 64 + __builtin_clzll(digits);
    unsigned __int128 dividend = (unsigned __int128)digits << shift;
    unsigned __int128 quotient = dividend / divisor;
    return ldexp((double)(quotient | (quotient * divisor != dividend)), -shift - places);
}

/* The text has no decimal point, so the locale plays no part. */
static double convert_with_strtod(const struct number *number, struct significand digits)
{
    char text[DECIDING_DIGITS + 32];
    size_t size = 0;
    for (; size < MIN(digits.count, DECIDING_DIGITS); size++)
        text[size] = (char)('0' + digit_at(number, digits.first + size));
    if (size < digits.count)
        text[size++] = '1'; /* stands for the rest, which is not zero */
    snprintf(text + size, sizeof text - size, "e%" PRId64,
             digits.exponent + (int64_t)(digits.count - size));
    return strtod(text, NULL);
}

static double magnitude_to_double(const struct number *number)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    struct significand digits = find_significand(number);
    if (digits.count > WORD_DIGITS)
        return convert_with_strtod(number, digits);
    uint64_t word = join_digits(number, digits.first, digits.count);
    int64_t exponent = digits.exponent;
    /* Clinger's case: both operands are exact, so the one operation rounds correctly. */
    if (word <= (uint64_t)1 << 53 && llabs(exponent) < (int64_t)COUNT_OF(powers))
        return exponent < 0 ? (double)word / powers[-exponent] : (double)word * powers[exponent];
    if (exponent <= 0 && exponent >= -27) /* 5^27 is the last to fit in 63 bits */
        return divide_exactly(word, (int)-exponent);
    return convert_with_strtod(number, digits);
}

double number_to_double(const struct number *number)
{
    double magnitude = magnitude_to_double(number);
    return number->is_negative ? -magnitude : magnitude;
}
