/* Numbers in decimal text, converted exactly. Pure, and the same in every locale. */
#pragma once

#include "util/slice.h"

/* A number as it was written. It borrows its digits. */
struct number {
    bool is_negative;
    struct slice whole;    /* the digits before the point */
    struct slice fraction; /* and after it; one of the two may be empty */
    int64_t exponent;
};

/* Reads all of `text`: an optional sign, digits with an optional point, an optional exponent. */
bool number_parse(struct slice text, struct number *number);
/* Reads NaN, NaN(...), Inf or Infinity, in either case and with an optional sign. */
bool number_parse_special(struct slice text, double *value);
/* Whether `text` is digits alone, after an optional sign. */
bool number_is_integer_text(struct slice text);

enum number_fit {
    NUMBER_EXACT,
    NUMBER_TRUNCATED, /* a fraction was dropped */
    NUMBER_OVERFLOW,
};

/* The number times 10^`shift`, as an integer. No double is involved. */
enum number_fit number_to_int64(const struct number *number, int shift, int64_t *value);
/* The nearest double, ties to even; an infinity if the number is too large. */
double number_to_double(const struct number *number);
