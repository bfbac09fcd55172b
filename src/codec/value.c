#include "codec/value.h"

#include <stdarg.h>
#include <stdio.h>

#include "schema/number.h"
#include "util/text.h"

bool refusal_blame(struct refusal *refusal, enum reject_reason reason, const char *field)
{
    refusal->is_out_of_memory = false;
    refusal->reason = reason;
    refusal->field = slice_of_text(field ? field : "");
    return false;
}

bool refuse(struct refusal *refusal, enum reject_reason reason, const char *field,
            const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(refusal->error.message, sizeof refusal->error.message, format, arguments);
    va_end(arguments);
    return refusal_blame(refusal, reason, field);
}

/* Base64 may hold any bytes, which a message must not. */
static bool refuse_undecoded(struct refusal *refusal, const char *field, const struct value *value)
{
    const char *what = value->kind == VALUE_NOT_JSON ? "JSON" : "base64";
    if (!text_is_utf8(value->text))
        return refuse(refusal, REJECT_SYNTAX, field,
                      "expected %s on the way to this field, got bytes that are not UTF-8", what);
    return refuse(refusal, REJECT_SYNTAX, field, "expected %s on the way to this field, got \"%s\"",
                  what, text_excerpt(value->text).text);
}

bool refuse_value(struct refusal *refusal, enum reject_reason reason, const char *field,
                  const char *what, const struct value *value)
{
    if (value->kind == VALUE_ABSENT)
        return refuse(refusal, reason, field, "expected %s, but the field is absent", what);
    if (value->kind == VALUE_NOT_JSON || value->kind == VALUE_NOT_BASE64)
        return refuse_undecoded(refusal, field, value);
    if (value->kind == VALUE_NOT_UTF8)
        return refuse(refusal, reason, field, "expected text, got bytes that are not UTF-8");
    const char *quote = value->kind == VALUE_TEXT || value->kind == VALUE_BAD_ESCAPE ? "\"" : "";
    return refuse(refusal, reason, field, "expected %s, got %s%s%s", what, quote,
                  text_excerpt(value->text).text, quote);
}

bool refuse_for_memory(struct refusal *refusal)
{
    refusal->is_out_of_memory = true;
    return false;
}

static bool is_bare_number(struct slice text)
{
    struct number number;
    if (!number_parse(text, &number))
        return number_parse_special(text, &(double){0});
    struct slice whole = number.whole;
    bool has_point = number.fraction.data != whole.data + whole.size;
    return text.data[0] != '+' && (whole.size == 1 || (whole.size > 1 && whole.data[0] != '0')) &&
           (!has_point || number.fraction.size > 0);
}

bool value_check_syntax(const struct value *value, const char *field, struct refusal *refusal)
{
    if (value->kind >= VALUE_BAD_ESCAPE)
        return refuse_value(refusal, REJECT_SYNTAX, field, "text with valid escapes", value);
    if (value->kind == VALUE_NUMBER && !is_bare_number(value->text))
        return refuse_value(refusal, REJECT_SYNTAX, field, "a JSON value", value);
    return true;
}
