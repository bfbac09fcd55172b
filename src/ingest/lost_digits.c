#include "ingest/lost_digits.h"

#include <ctype.h>
#include <float.h>
#include <math.h>

#include "schema/number.h"
#include "schema/payload.h"

/* Above this, a double does not hold every integer. */
#define DOUBLE_EXACT_MAX 9007199254740992.0
/* No measurement is written as an integer of this size, but 64-bit ids and fine times are. */
#define LONG_INTEGER_MIN 1e15
/* A time in seconds has been larger since 2001. */
#define EPOCH_MIN 1e9
#define DAY_S 86400

static void warn(struct value_warning *warning, enum warning_reason reason, struct slice text,
                 const char *field, const char *advice)
{
    if (!warning->advice)
        *warning = (struct value_warning){advice, reason, field, text_excerpt(text)};
}

/* Roles */

/* The last word of user_id, userId and userID is "id". */
static struct slice last_word(const char *name)
{
    const char *end = name + strlen(name);
    const char *start = end;
    while (start > name && islower((unsigned char)start[-1]))
        start--;
    bool is_capitals = start == end;
    while (start > name && isupper((unsigned char)start[-1]) &&
           (is_capitals || !isupper((unsigned char)*start)))
        start--;
    return slice_of(start, (size_t)(end - start));
}

static bool is_named_as_label(const struct feature *feature)
{
    static const char *const words[] = {"id",   "ids",  "key",   "t",        "ts",       "at",
                                        "time", "date", "epoch", "datetime", "timestamp"};
    struct slice word = last_word(feature->name);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (slice_is_caseless(word, words[i]))
            return true;
    return false;
}

enum float_role float_role_of(const struct stream *stream, const struct feature *feature)
{
    if (feature->type != FEATURE_FLOAT)
        return FLOAT_MEASURE;
    if (stream->dedupe_by && strcmp(stream->dedupe_by, feature->name) == 0)
        return FLOAT_ID;
    if (feature == stream->order_by)
        return FLOAT_ORDER;
    return is_named_as_label(feature) ? FLOAT_LABEL : FLOAT_MEASURE;
}

double float_role_safe_max(enum float_role role, const struct feature *feature)
{
    if (role == FLOAT_MEASURE)
        return feature->rank == 0 ? EPOCH_MIN : INFINITY;
    return role == FLOAT_ID ? -1 : FLOAT_EXACT_MAX / 2;
}

/* Floats */

static const char *const advice_for_role[] = {
    [FLOAT_MEASURE] = "looks like a time or an id, and loses its last digits as a float32; "
                      "declare it `timestamp` or `int64`",
    [FLOAT_LABEL] = "loses its last digits as a float32; declare a time `timestamp`, and an id "
                    "`int64`",
    [FLOAT_ORDER] = "loses its last digits as a float32, so steps may be put in the wrong order; "
                    "declare it `timestamp` or `int64`",
    [FLOAT_ID] = "loses its last digits as a float32, so other events may be dropped as its "
                 "duplicates; declare it `int64`, `timestamp` or `string`",
};

static bool is_near_arrival(double value, int64_t received_us)
{
    static const double per_second[] = {1, 1e3, 1e6, 1e9};
    for (size_t i = 0; i < COUNT_OF(per_second); i++)
        if (fabs(value / per_second[i] - (double)received_us / 1e6) < DAY_S)
            return true;
    return false;
}

/* How far float32 may move the number. An id must keep its last place too, unless it has so many
 * that they are a double's noise. */
static double tolerance_of(enum float_role role, const struct number *number)
{
    if (role != FLOAT_ID || number->whole.size + number->fraction.size > DBL_DIG + 1)
        return 0.5;
    size_t places = number->fraction.size;
    while (places > 0 && number->fraction.data[places - 1] == '0')
        places--;
    return 0.5 * fmin(1, pow(10, (double)number->exponent - (double)places));
}

static const char *advise_on_float(enum float_role role, const struct number *number,
                                   struct slice text, int64_t received_us)
{
    double value = number_to_double(number);
    float stored = (float)value;
    if (isinf(stored))
        return "is too large for a float32, and is stored as infinity; scale it, or send its "
               "logarithm";
    if (stored == 0 && number_to_int64(number, 0, &(int64_t){0}) == NUMBER_TRUNCATED)
        return "is too small for a float32, and is stored as 0; scale it, or send its logarithm";
    /* Neighbouring 64-bit integers share a double, but not a long double. */
    int64_t integer;
    long double sent =
        number_to_int64(number, 0, &integer) == NUMBER_EXACT ? (long double)integer : value;
    if (fabsl(sent - stored) < tolerance_of(role, number))
        return NULL;
    bool is_measure = role == FLOAT_MEASURE && !is_near_arrival(value, received_us) &&
                      !(fabs(value) >= LONG_INTEGER_MIN && number_is_integer_text(text));
    return is_measure ? NULL : advice_for_role[role];
}

void lost_digits_check_float32(struct value_warning *warning, enum float_role role, float value,
                               const char *field)
{
    if (isfinite(value) && fabsf(value) > FLOAT_EXACT_MAX && !warning->advice)
        warn(warning, WARNING_PRECISION, slice_of_text(text_of_float(value, FLOAT_7_OR_9).text),
             field, advice_for_role[role]);
}

/* Integers that were floats on their way here */

static const char rounded_advice[] =
    "has probably lost its last digits, as a long integer does in a spreadsheet or as a float; "
    "send all of its digits";

/* Whether it is written as spreadsheets and %g shorten a number: 1.23457E+11. A short one such as
 * 1.2e+07 is how R writes a round number, and a long one has all that a double holds. */
static bool is_shortened(const struct number *number, struct slice text)
{
    int64_t places = (int64_t)number->fraction.size;
    return places > 0 && places < DBL_DIG - 1 && number->exponent > places &&
           (places >= 4 || number->exponent >= 11) && memchr(text.data + 1, '+', text.size - 1);
}

static bool is_rounded_integer(const struct number *number, struct slice text)
{
    return is_shortened(number, text) ||
           (number->fraction.size > 0 && fabs(number_to_double(number)) > DOUBLE_EXACT_MAX);
}

void lost_digits_check_value(struct value_warning *warning, const struct feature *feature,
                             enum float_role role, struct slice text, const char *field,
                             int64_t received_us)
{
    struct number number;
    if (payload_list_kind(feature) == LIST_OF_BYTES || !number_parse(text, &number))
        return;
    const char *advice = NULL;
    if (feature->type == FEATURE_FLOAT)
        advice = advise_on_float(role, &number, text, received_us);
    else if (feature->type == FEATURE_INT64 ? is_rounded_integer(&number, text)
                                            : is_shortened(&number, text))
        advice = rounded_advice;
    if (advice)
        warn(warning, WARNING_PRECISION, text, field, advice);
}

void lost_digits_check_name(struct value_warning *warning, const struct feature *key,
                            struct slice text, const char *field)
{
    struct number number;
    if (!memchr(text.data, '.', text.size) || !number_parse(text, &number) ||
        number.fraction.size == 0)
        return;
    if (is_rounded_integer(&number, text))
        warn(warning, key ? WARNING_KEY : WARNING_PRECISION, text, field, rounded_advice);
    else if (key && key->type != FEATURE_INT64 &&
             number_to_int64(&number, 0, &(int64_t){0}) == NUMBER_EXACT)
        warn(warning, WARNING_KEY, text, field,
             "is another session than the same number without its fraction; declare the key "
             "`int64` under context, which joins them");
}
