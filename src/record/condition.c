#include "record/condition.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "util/text.h"

bool condition_parse(struct condition *condition, const char *text, struct error *error)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return error_set(error, "expected FEATURE=VALUE, got \"%s\"",
                         text_excerpt(slice_of_text(text)).text);
    const char *value = equals + 1;
    condition->name = slice_of(text, (size_t)(equals - text));
    condition->text = slice_of_text(value);

    char *end;
    errno = 0;
    condition->integer = strtoll(value, &end, 10);
    condition->is_integer = end > value && *end == '\0' && errno == 0;
    /* By way of a double, as the value in an event is rounded. */
    condition->real = (float)strtod(value, &end);
    condition->is_real = end > value && *end == '\0';
    return true;
}

static bool value_matches(const struct condition *condition, const Tf__Feature *feature, size_t i)
{
    if (feature->kind_case == TF__FEATURE__KIND_INT64_LIST)
        return condition->is_integer && feature->int64_list->value[i] == condition->integer;
    if (feature->kind_case == TF__FEATURE__KIND_BYTES_LIST)
        return slice_equal(example_slice(feature->bytes_list->value[i]), condition->text);
    float real = feature->float_list->value[i];
    return condition->is_real &&
           (real == condition->real || (isnan(real) && isnan(condition->real)));
}

static bool holds_in(const struct condition *condition, const struct columns *columns)
{
    const struct column *column = columns_find(columns, condition->name);
    for (size_t step = 0; column && step < column->count; step++)
        for (size_t i = 0; i < example_value_count(column->features[step]); i++)
            if (value_matches(condition, column->features[step], i))
                return true;
    return false;
}

bool condition_holds(const struct condition *condition, const struct example *example)
{
    return holds_in(condition, &example->context) || holds_in(condition, &example->lists);
}
