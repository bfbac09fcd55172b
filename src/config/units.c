#include "config/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "util/text.h"

struct unit {
    const char *name;
    uint64_t factor;
};

/* Largest first. Each ends with a zeroed entry. */
static const struct unit size_units[] = {
    {"TiB", UINT64_C(1) << 40},
    {"TB", 1000000000000},
    {"GiB", GIB},
    {"GB", 1000000000},
    {"MiB", MIB},
    {"MB", 1000000},
    {"KiB", KIB},
    {"kB", 1000},
    {"KB", 1000},
    {"B", 1},
    {0},
};
static const struct unit time_units[] = {
    {"d", 86400000000},
    {"h", 3600000000},
    {"m", 60000000},
    {"s", 1000000},
    {"ms", 1000},
    {"us", 1},
    {0},
};

static const struct scale {
    const struct unit *units;
    uint64_t step;        /* what the result counts, as a factor */
    const char *usual[2]; /* for hints */
    const char *described;
} scales[] = {
    [MEASURE_BYTES] = {size_units,
                       1,
                       {"KiB", "MiB"},
                       "a size such as 64MiB (B, KiB, MiB, GiB, TiB)"},
    [MEASURE_MS] = {time_units, 1000, {"s", "m"}, "a duration such as 30s (ms, s, m, h, d)"},
    [MEASURE_US] = {time_units, 1, {"s", "m"}, "a duration such as 30s (us, ms, s, m, h, d)"},
};

/* A number as digits / divisor, which keeps 0.1s exact. */
struct fraction {
    uint64_t digits;
    uint64_t divisor;
};

static bool take_decimal(const char **at, struct fraction *number)
{
    *number = (struct fraction){0, 1};
    size_t count = 0;
    for (bool in_fraction = false;; ++*at) {
        if (**at == '.' && !in_fraction) {
            in_fraction = true;
            continue;
        }
        if (!isdigit((unsigned char)**at))
            return count > 0;
        if (++count > 19)
            return false;
        number->digits = number->digits * 10 + (uint64_t)(**at - '0');
        number->divisor *= in_fraction ? 10 : 1;
    }
}

static const struct unit *find_unit(const struct unit *units, const char *name)
{
    for (; units->name; units++)
        if (strcmp(units->name, name) == 0)
            return units;
    return NULL;
}

bool units_parse(enum measure measure, const char *text, uint64_t *value, struct error *error)
{
    const struct scale *scale = &scales[measure];
    const char *at = text;
    struct fraction number;
    bool has_number = take_decimal(&at, &number);
    if (has_number && *at == '\0')
        return error_set(error, "\"%s\" has no unit; write %s%s or %s%s", text, text,
                         scale->usual[0], text, scale->usual[1]);
    const struct unit *unit = find_unit(scale->units, at + (*at == ' '));
    if (!has_number || !unit)
        return error_set(error, "expected %s, got \"%s\"", scale->described,
                         text_excerpt(slice_of_text(text)).text);
    unsigned __int128 exact = (unsigned __int128)number.digits * unit->factor / number.divisor;
    if (exact > INT64_MAX)
        return error_set(error, "\"%s\" is too large", text);
    *value = (uint64_t)exact / scale->step;
    return true;
}

struct quantity_text units_format(enum measure measure, uint64_t value)
{
    const struct scale *scale = &scales[measure];
    const struct unit *unit = value > 0 ? scale->units : find_unit(scale->units, scale->usual[0]);
    while (value % (unit->factor / scale->step) != 0)
        unit++;
    struct quantity_text quantity;
    snprintf(quantity.text, sizeof quantity.text, "%" PRIu64 "%s",
             value / (unit->factor / scale->step), unit->name);
    return quantity;
}
