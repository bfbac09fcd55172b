#include "ingest/session_key.h"

#include "schema/number.h"

static bool is_shortest_decimal(struct slice text)
{
    return text.data[0] >= '1' && text.data[0] <= '9' && number_is_integer_text(text);
}

static bool read_integer(const struct feature *feature, const struct value *value,
                         struct number_text *digits, struct slice *key, struct refusal *refusal)
{
    int64_t number = 0;
    if (!scalar_to_int64(value_as_scalar(value), &number, &refusal->error))
        return refusal_blame(refusal, REJECT_KEY, feature->from[0]);
    if ((feature->min.is_set && number < feature->min.integer) ||
        (feature->max.is_set && number > feature->max.integer))
        return refuse_value(refusal, REJECT_KEY, feature->from[0],
                            "a session key between `min` and `max`", value);
    if (!is_shortest_decimal(value->text)) {
        *digits = text_of_integer(number);
        *key = slice_of_text(digits->text);
    }
    return true;
}

static bool refuse_kind(const char *field, const struct value *value, struct refusal *refusal)
{
    int64_t integer;
    bool is_whole = value->kind == VALUE_NUMBER &&
                    scalar_to_int64(value_as_scalar(value), &integer, &refusal->error);
    refuse_value(refusal, REJECT_KEY, field, "a session key (text or an integer)", value);
    return is_whole && error_append(&refusal->error, "; declare the key `int64` to take it");
}

bool session_key_check(const struct feature *feature, const struct value *value,
                       struct number_text *digits, struct slice *key, struct refusal *refusal)
{
    const char *field = feature->from[0];
    if (value->kind != VALUE_TEXT) {
        if (!value_check_syntax(value, field, refusal))
            return false;
        if (value->kind != VALUE_NUMBER ||
            (feature->type != FEATURE_INT64 && !number_is_integer_text(value->text)))
            return refuse_kind(field, value, refusal);
    }
    if (value->text.size == 0 || value->text.size > STREAM_KEY_MAX)
        return refuse(refusal, REJECT_KEY, field,
                      "expected a session key of 1 to %d bytes, got %zu", STREAM_KEY_MAX,
                      value->text.size);
    if (feature->missing_count > 0 && scalar_is_missing(feature, value_as_scalar(value)))
        return refuse_value(refusal, REJECT_KEY, field, "a session key that is not in `missing`",
                            value);
    return feature->type != FEATURE_INT64 || read_integer(feature, value, digits, key, refusal);
}
