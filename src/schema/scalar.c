#include "schema/scalar.h"

#include <inttypes.h>
#include <math.h>

#include "schema/base64.h"
#include "schema/calendar.h"
#include "schema/date_advice.h"
#include "schema/number.h"
#include "schema/payload.h"
#include "schema/time_format.h"
#include "schema/timestamp.h"
#include "util/clock.h"
#include "util/text.h"
#include "util/wire.h"

static const int shift_to_us[] = {[UNIT_S] = 6, [UNIT_MS] = 3, [UNIT_US] = 0, [UNIT_NS] = -3};

/* Ends a message that has said what was expected. */
static bool append_got(struct error *error, struct scalar scalar)
{
    const char *quote = scalar.kind == SCALAR_TEXT ? "\"" : "";
    error_append(error, ", got %s%s%s", quote, text_excerpt(scalar.text).text, quote);
    return false;
}

static bool expected(const char *what, struct scalar scalar, struct error *error)
{
    error_set(error, "expected %s", what);
    return append_got(error, scalar);
}

/* Some programs end each row of a table with a mark that is not its delimiter. */
static bool expected_number(const char *what, struct scalar scalar, struct error *error)
{
    struct slice text = scalar.text;
    struct number number;
    expected(what, scalar, error);
    int last = text.size > 1 ? text.data[text.size - 1] : 0;
    if (last && strchr(";,|", last) && number_parse(slice_of(text.data, text.size - 1), &number))
        error_append(error, "; remove the stray '%c' after it", last);
    return false;
}

bool scalar_to_int64(struct scalar scalar, int64_t *value, struct error *error)
{
    if (scalar.kind == SCALAR_BOOLEAN) {
        *value = slice_is(scalar.text, "true");
        return true;
    }
    struct number number;
    if (!number_parse(scalar.text, &number))
        return expected_number("an integer", scalar, error);
    enum number_fit fit = number_to_int64(&number, 0, value);
    if (fit == NUMBER_OVERFLOW)
        return expected("an integer that fits in 64 bits", scalar, error);
    return fit == NUMBER_EXACT || expected("an integer", scalar, error);
}

bool scalar_to_double(struct scalar scalar, double *value, struct error *error)
{
    struct number number;
    if (!number_parse(scalar.text, &number))
        return number_parse_special(scalar.text, value) ||
               expected_number("a number", scalar, error);
    *value = number_to_double(&number);
    return true;
}

static bool count_to_us(const struct number *number, enum time_unit unit, int64_t *value_us)
{
    return number_to_int64(number, shift_to_us[unit], value_us) != NUMBER_OVERFLOW &&
           *value_us >= TIMESTAMP_FIRST_US && *value_us <= TIMESTAMP_LAST_US;
}

static bool refuse_count(const struct number *number, enum time_unit unit, struct scalar scalar,
                         struct error *error)
{
    error_set(error, "expected a time from 1980 to 2200 in unit %s", time_unit_names[unit]);
    append_got(error, scalar);
    int64_t value_us;
    for (enum time_unit other = UNIT_S; other <= UNIT_NS; other++)
        if (count_to_us(number, other, &value_us)) {
            error_append(error, "; it would fit `unit: %s`", time_unit_names[other]);
            return false;
        }
    error_append(error, "; check `unit`, or declare a relative time as int64 or float");
    return false;
}

static bool read_unformatted(enum time_unit unit, struct scalar scalar, int64_t *value_us,
                             struct error *error)
{
    struct number number;
    if (number_parse(scalar.text, &number))
        return count_to_us(&number, unit, value_us) || refuse_count(&number, unit, scalar, error);
    if (timestamp_parse_iso(scalar.text, value_us))
        return true;
    expected("a timestamp (a number or ISO 8601 text)", scalar, error);
    return date_advise(scalar.text, error);
}

static bool refuse_format(const char *format, enum time_fit fit, struct scalar scalar,
                          struct error *error)
{
    error_set(error, "expected a timestamp in the format \"%s\"", format);
    append_got(error, scalar);
    return error_append(error, "%s", time_fit_explain(fit));
}

static bool has_likely_year(int64_t time_us)
{
    int64_t year = calendar_year_of(time_us / CALENDAR_DAY_US);
    return year >= TIME_LIKELY_YEAR_MIN && year <= TIME_LIKELY_YEAR_MAX;
}

/* With %Y%m%d%H and `unit: s`, 2014102100 is a date, 2014103200 a wrong date, and 1413849600 a
 * count of seconds. So is 1701011200, although it could be a day in 1701. */
static bool read_formatted_number(const struct feature *feature, struct scalar scalar,
                                  const struct number *number, int64_t received_us,
                                  int64_t *value_us, struct error *error)
{
    const char *format = feature->format;
    int64_t whole = 0, count_us;
    bool is_whole = number_to_int64(number, 0, &whole) == NUMBER_EXACT;
    struct number_text digits = text_of_integer(whole);
    bool resembles = time_format_resembles(format, slice_of_text(digits.text));
    /* A table's float column adds ".0". With an exponent, digits may have been rounded away. */
    struct slice text =
        resembles && is_whole && number->exponent == 0 ? slice_of_text(digits.text) : scalar.text;
    enum time_fit fit = time_format_read(format, text, received_us, value_us);
    if (fit == TIME_FITS && scalar.kind == SCALAR_NUMBER && number->fraction.size == 1 &&
        !resembles && !(time_format_fields(format) & TIME_BIT(FRACTION_US))) {
        refuse_format(format, fit, scalar, error);
        return error_append(error, "; a number drops its last zero, so send it as text");
    }
    bool is_count = count_to_us(number, feature->unit, &count_us);
    if (fit == TIME_FITS && (!is_count || has_likely_year(*value_us)))
        return true;
    if (is_count && !resembles) {
        *value_us = count_us;
        return true;
    }
    if (resembles)
        return refuse_format(format, fit, scalar, error);
    refuse_count(number, feature->unit, scalar, error);
    return error_append(error, "; nor does it fit the format \"%s\"", format);
}

static bool read_timestamp(const struct feature *feature, struct scalar scalar, int64_t received_us,
                           int64_t *value_us, struct error *error)
{
    if (!feature->format)
        return read_unformatted(feature->unit, scalar, value_us, error);
    struct number number;
    if (number_parse(scalar.text, &number))
        return read_formatted_number(feature, scalar, &number, received_us, value_us, error);
    enum time_fit fit = time_format_read(feature->format, scalar.text, received_us, value_us);
    return fit == TIME_FITS || timestamp_parse_iso(scalar.text, value_us) ||
           refuse_format(feature->format, fit, scalar, error);
}

bool scalar_to_timestamp(const struct feature *feature, struct scalar scalar, int64_t *value_us,
                         struct error *error)
{
    return read_timestamp(feature, scalar, TIMESTAMP_NO_ARRIVAL, value_us, error);
}

static bool refuse_beyond(const struct feature *feature, const struct bound *bound,
                          struct scalar scalar, struct error *error)
{
    error_set(error, "expected at %s ", bound == &feature->min ? "least" : "most");
    if (feature->type == FEATURE_FLOAT)
        error_append(error, "%.15g", bound->real);
    else if (feature->type == FEATURE_TIMESTAMP && bound->integer >= 0)
        error_append(error, "%s", clock_format(bound->integer / 1000).text);
    else
        error_append(error, "%" PRId64, bound->integer);
    return append_got(error, scalar);
}

bool scalar_add_integer(const struct feature *feature, struct scalar scalar, int64_t value,
                        struct buffer *payload, struct error *error)
{
    if (feature->min.is_set && value < feature->min.integer)
        return refuse_beyond(feature, &feature->min, scalar, error);
    if (feature->max.is_set && value > feature->max.integer)
        return refuse_beyond(feature, &feature->max, scalar, error);
    buffer_add_varint(payload, (uint64_t)value);
    return true;
}

static bool encode_integer(const struct feature *feature, struct scalar scalar, int64_t received_us,
                           struct buffer *payload, struct error *error)
{
    int64_t value = 0;
    bool is_read = feature->type == FEATURE_TIMESTAMP
                       ? read_timestamp(feature, scalar, received_us, &value, error)
                       : scalar_to_int64(scalar, &value, error);
    return is_read && scalar_add_integer(feature, scalar, value, payload, error);
}

static bool encode_float(const struct feature *feature, struct scalar scalar,
                         struct buffer *payload, struct error *error)
{
    double value = 0;
    if (!scalar_to_double(scalar, &value, error))
        return false;
    float narrow = (float)value;
    if (!isfinite(narrow) && !feature->allow_nan) {
        expected("a finite number that fits in float32", scalar, error);
        return error_append(error, "; `allow_nan: true` would take it");
    }
    if (feature->min.is_set && value < feature->min.real)
        return refuse_beyond(feature, &feature->min, scalar, error);
    if (feature->max.is_set && value > feature->max.real)
        return refuse_beyond(feature, &feature->max, scalar, error);
    buffer_add(payload, &narrow, sizeof narrow);
    return true;
}

/* Writes the head of a string or bytes value, and returns where its `size` bytes go. */
static uint8_t *begin_bytes(struct buffer *payload, size_t size)
{
    return proto_put_header(buffer_reserve(payload, 1 + VARINT_MAX + size), LIST_VALUE_FIELD, size);
}

static bool encode_string(struct scalar scalar, struct buffer *payload, struct error *error)
{
    if (scalar.kind == SCALAR_NUMBER && !number_is_integer_text(scalar.text))
        return expected("text, an integer or a boolean", scalar, error);
    buffer_commit(payload, slice_put(begin_bytes(payload, scalar.text.size), scalar.text));
    return true;
}

static bool encode_base64(struct scalar scalar, struct buffer *payload, struct error *error)
{
    size_t size = base64_decoded_size(scalar.text);
    uint8_t *to = begin_bytes(payload, size);
    if (scalar.kind != SCALAR_TEXT || !base64_decode(scalar.text, to))
        return expected("base64 text", scalar, error);
    buffer_commit(payload, to + size);
    return true;
}

bool scalar_encode_received(const struct feature *feature, struct scalar scalar,
                            int64_t received_us, struct buffer *payload, struct error *error)
{
    switch (feature->type) {
    case FEATURE_FLOAT:
        return encode_float(feature, scalar, payload, error);
    case FEATURE_STRING:
        return encode_string(scalar, payload, error);
    case FEATURE_BYTES:
        return encode_base64(scalar, payload, error);
    case FEATURE_INT64:
    case FEATURE_TIMESTAMP:
        break;
    }
    return encode_integer(feature, scalar, received_us, payload, error);
}

bool scalar_encode(const struct feature *feature, struct scalar scalar, struct buffer *payload,
                   struct error *error)
{
    return scalar_encode_received(feature, scalar, TIMESTAMP_NO_ARRIVAL, payload, error);
}

static bool is_same_number(struct slice a, struct slice b)
{
    struct number left, right;
    if (number_parse(a, &left) && number_parse(b, &right)) {
        /* Neighbouring 64-bit integers share a double. */
        int64_t i, j;
        if (number_to_int64(&left, 0, &i) == NUMBER_EXACT &&
            number_to_int64(&right, 0, &j) == NUMBER_EXACT)
            return i == j;
        /* Longer ones, such as unsigned ids, are the same only if their digits are. */
        if (number_is_integer_text(a) && number_is_integer_text(b))
            return left.is_negative == right.is_negative && slice_equal(left.whole, right.whole);
        return number_to_double(&left) == number_to_double(&right);
    }
    double x, y;
    return number_parse_special(a, &x) && number_parse_special(b, &y) &&
           (x == y || (isnan(x) && isnan(y)));
}

bool scalar_matches(struct scalar scalar, const char *spelling, bool is_numeric)
{
    struct slice other = slice_of_text(spelling);
    return slice_equal(scalar.text, other) ||
           ((is_numeric || scalar.kind == SCALAR_NUMBER) && is_same_number(scalar.text, other));
}

bool scalar_is_missing(const struct feature *feature, struct scalar scalar)
{
    bool is_numeric = payload_list_kind(feature) != LIST_OF_BYTES;
    for (size_t i = 0; i < feature->missing_count; i++)
        if (scalar_matches(scalar, feature->missing[i], is_numeric))
            return true;
    return false;
}
