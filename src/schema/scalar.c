#include "schema/scalar.h"

#include <inttypes.h>
#include <math.h>

#include "schema/base64.h"
#include "schema/date_advice.h"
#include "schema/number.h"
#include "schema/payload.h"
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

bool scalar_to_int64(struct scalar scalar, int64_t *value, struct error *error)
{
    if (scalar.kind == SCALAR_BOOLEAN) {
        *value = slice_is(scalar.text, "true");
        return true;
    }
    struct number number;
    if (!number_parse(scalar.text, &number))
        return expected("an integer", scalar, error);
    enum number_fit fit = number_to_int64(&number, 0, value);
    if (fit == NUMBER_OVERFLOW)
        return expected("an integer that fits in 64 bits", scalar, error);
    return fit == NUMBER_EXACT || expected("an integer", scalar, error);
}

bool scalar_to_double(struct scalar scalar, double *value, struct error *error)
{
    struct number number;
    if (!number_parse(scalar.text, &number))
        return number_parse_special(scalar.text, value) || expected("a number", scalar, error);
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

bool scalar_to_timestamp(const struct feature *feature, struct scalar scalar, int64_t *value_us,
                         struct error *error)
{
    /* The format goes first, since text such as "20261225" is a number too. */
    if (feature->format && scalar.kind == SCALAR_TEXT &&
        timestamp_parse_format(scalar.text, feature->format, value_us))
        return true;
    struct number number;
    if (number_parse(scalar.text, &number))
        return count_to_us(&number, feature->unit, value_us) ||
               refuse_count(&number, feature->unit, scalar, error);
    if (scalar.kind == SCALAR_TEXT && timestamp_parse_iso(scalar.text, value_us))
        return true;
    if (!feature->format) {
        expected("a timestamp (a number or ISO 8601 text)", scalar, error);
        return date_advise(scalar.text, error);
    }
    error_set(error, "expected a timestamp in the format \"%s\"", feature->format);
    return append_got(error, scalar);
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

static bool encode_integer(const struct feature *feature, struct scalar scalar,
                           struct buffer *payload, struct error *error)
{
    int64_t value = 0;
    if (feature->type == FEATURE_TIMESTAMP ? !scalar_to_timestamp(feature, scalar, &value, error)
                                           : !scalar_to_int64(scalar, &value, error))
        return false;
    if (feature->min.is_set && value < feature->min.integer)
        return refuse_beyond(feature, &feature->min, scalar, error);
    if (feature->max.is_set && value > feature->max.integer)
        return refuse_beyond(feature, &feature->max, scalar, error);
    buffer_add_varint(payload, (uint64_t)value);
    return true;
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

bool scalar_encode(const struct feature *feature, struct scalar scalar, struct buffer *payload,
                   struct error *error)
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
    return encode_integer(feature, scalar, payload, error);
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
