#include "record/filter.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "util/text.h"

bool filter_parse(struct filter *filter, const char *text, struct error *error)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return error_set(error, "expected FEATURE=VALUE, got \"%s\"",
                         text_excerpt(slice_of_text(text)).text);
    const char *value = equals + 1;
    filter->name = slice_of(text, (size_t)(equals - text));
    filter->text = slice_of_text(value);

    char *end;
    errno = 0;
    filter->integer = strtoll(value, &end, 10);
    filter->is_integer = end > value && *end == '\0' && errno == 0;
    /* Round through a double, as the value in an event is rounded. */
    filter->real = (float)strtod(value, &end);
    filter->is_real = end > value && *end == '\0';
    return true;
}

static bool value_matches(const struct filter *filter, const struct values *feature, size_t i)
{
    if (feature->kind == LIST_OF_INT64)
        return filter->is_integer && feature->integers[i] == filter->integer;
    if (feature->kind == LIST_OF_BYTES)
        return slice_equal(feature->strings[i], filter->text);
    float real = feature->reals[i];
    return filter->is_real && (real == filter->real || (isnan(real) && isnan(filter->real)));
}

static bool matches_in(const struct filter *filter, const struct columns *columns)
{
    const struct column *column = columns_find(columns, filter->name);
    for (size_t step = 0; column && step < column->count; step++)
        for (size_t i = 0; i < column->features[step].count; i++)
            if (value_matches(filter, &column->features[step], i))
                return true;
    return false;
}

bool filter_matches(const struct filter *filter, const struct example *example)
{
    return matches_in(filter, &example->context) || matches_in(filter, &example->lists);
}
