#include "tools/infer/time_guess.h"

#include <stdio.h>

#include "codec/csv/number.h"
#include "schema/number.h"
#include "schema/timestamp.h"
#include "tools/infer/decimal_mark.h"
#include "tools/infer/field_name.h"

/* strptime() reads 04 as a year, but nobody means one before 1800. */
#define EARLIEST_US (INT64_C(-5364662400) * 1000000)

static const struct date {
    const char *format;
    const char *swapped;  /* with the month first, or NULL */
    bool needs_time_name; /* it could as well be a version or a time of day */
} dates[] = {
    {"%Y-%m-%d", NULL, false},       {"%Y/%m/%d", NULL, false},  {"%d/%m/%Y", "%m/%d/%Y", false},
    {"%d-%m-%Y", "%m-%d-%Y", false}, {"%d.%m.%Y", NULL, false},  {"%d %b %Y", NULL, false},
    {"%d-%b-%Y", NULL, false},       {"%b %d, %Y", NULL, false}, {"%d/%m/%y", "%m/%d/%y", true},
    {"%d.%m.%y", NULL, true},
};

static const char *const time_formats[] = {
    "%H:%M:%S", "%H:%M:%S.%f", "%H:%M",        "%H.%M.%S",        "%I:%M:%S %p",
    "%I:%M %p", "%H:%M:%S %z", "%H:%M:%S UTC", "%H:%M:%S.%f UTC",
};

/* The formats of web servers' logs and of HTTP. */
static const char *const full_formats[] = {"%d/%b/%Y:%H:%M:%S %z", "%a, %d %b %Y %H:%M:%S GMT"};

static bool fits_format(const struct sample *sample, const struct sample_field *field,
                        const char *format)
{
    struct sample_walk walk = {.sample = sample, .field = field};
    int64_t time_us;
    for (const struct sample_scalar *scalar; (scalar = sample_walk_next(&walk));)
        if (!guess_is_gap(sample, scalar) &&
            (!timestamp_parse_format(guess_text(sample, scalar), format, &time_us) ||
             time_us < EARLIEST_US))
            return false;
    return true;
}

/* Whether all values are ISO 8601 text or, if the field's name suggests a time, numbers in the
 * unit. */
static bool fits_unit(struct guess *guess, const struct sample *sample,
                      const struct sample_field *field, enum csv_decimal decimal,
                      enum time_unit unit)
{
    struct feature feature = {.type = FEATURE_TIMESTAMP, .unit = unit};
    struct sample_walk walk = {.sample = sample, .field = field};
    struct buffer scratch = {0};
    bool fits = true, has_numbers = false, has_time_name = field_name_suggests_time(field->path);
    for (const struct sample_scalar *scalar; fits && (scalar = sample_walk_next(&walk));) {
        if (guess_is_gap(sample, scalar))
            continue;
        struct slice text = guess_text(sample, scalar);
        struct number number;
        struct error ignored;
        int64_t time_us;
        if (scalar->kind == SAMPLE_CELL && csv_is_number(text))
            fits = decimal_mark_read(decimal, text, &scratch, &text) && !csv_is_rounded(text);
        has_numbers |= number_parse(text, &number);
        fits =
            fits && (has_time_name || !has_numbers) &&
            scalar_to_timestamp(&feature, (struct scalar){SCALAR_TEXT, text}, &time_us, &ignored);
    }
    buffer_free(&scratch);
    if (fits) {
        guess->unit = unit;
        guess->has_unit = has_numbers;
        guess->note = has_numbers ? "a time, going by its name and size" : NULL;
    }
    return fits;
}

/* Tries the date's formats, followed by the format `time_of_day` unless that is NULL. */
static bool fits_date(struct guess *guess, const struct sample *sample,
                      const struct sample_field *field, const struct date *date,
                      const char *time_of_day)
{
    if (date->needs_time_name && !field_name_suggests_time(field->path))
        return false;
    bool fits = false;
    const char *orders[] = {date->format, date->swapped};
    for (size_t i = 0; i < COUNT_OF(orders) && orders[i]; i++) {
        char format[GUESS_FORMAT_BYTES];
        snprintf(format, sizeof format, "%s%s%s", orders[i], time_of_day ? " " : "",
                 time_of_day ? time_of_day : "");
        if (!fits_format(sample, field, format))
            continue;
        guess->note = fits ? "CHECK: the month could come first; if it does, swap %d and %m" : NULL;
        if (!fits)
            memcpy(guess->format, format, sizeof format);
        fits = true;
    }
    return fits;
}

static bool fits_any(struct guess *guess, const struct sample *sample,
                     const struct sample_field *field, enum csv_decimal decimal)
{
    for (enum time_unit unit = UNIT_S; unit <= UNIT_NS; unit++)
        if (fits_unit(guess, sample, field, decimal, unit))
            return true;
    for (size_t i = 0; i < COUNT_OF(dates); i++)
        for (size_t j = 0; j <= COUNT_OF(time_formats); j++)
            if (fits_date(guess, sample, field, &dates[i], j > 0 ? time_formats[j - 1] : NULL))
                return true;
    for (size_t i = 0; i < COUNT_OF(full_formats); i++) {
        if (fits_format(sample, field, full_formats[i])) {
            snprintf(guess->format, sizeof guess->format, "%s", full_formats[i]);
            return true;
        }
    }
    return false;
}

bool time_guess_make(struct guess *guess, const struct sample *sample,
                     const struct sample_field *field, enum csv_decimal decimal)
{
    if (!fits_any(guess, sample, field, decimal))
        return false;
    guess->type = FEATURE_TIMESTAMP;
    return true;
}

/* Whether both have a value in just the same rows, and no gaps. */
static bool go_together(const struct sample *sample, const struct sample_field *a,
                        const struct sample_field *b)
{
    if (a->entries.size != b->entries.size || a->flaw || b->flaw || a->shape.rank > 0 ||
        b->shape.rank > 0)
        return false;
    for (size_t i = 0; i < sample_field_entry_count(a); i++) {
        const struct sample_entry *left = sample_field_entry(a, i),
                                  *right = sample_field_entry(b, i);
        if (left->row != right->row ||
            guess_is_gap(sample, sample_scalar_by_number(sample, left->first_scalar)) ||
            guess_is_gap(sample, sample_scalar_by_number(sample, right->first_scalar)))
            return false;
    }
    return true;
}

bool time_guess_join(struct guess *guess, const struct sample *sample,
                     const struct sample_field *date, const struct sample_field *time_of_day)
{
    if (!go_together(sample, date, time_of_day))
        return false;
    for (size_t i = 0; i < COUNT_OF(time_formats); i++) {
        if (!fits_format(sample, time_of_day, time_formats[i]))
            continue;
        for (size_t j = 0; j < COUNT_OF(dates); j++) {
            if (!fits_date(guess, sample, date, &dates[j], NULL))
                continue;
            size_t size = strlen(guess->format);
            snprintf(guess->format + size, sizeof guess->format - size, " %s", time_formats[i]);
            return true;
        }
    }
    return false;
}
