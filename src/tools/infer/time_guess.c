#include "tools/infer/times.h"

#include <stdio.h>

#include "codec/csv/number.h"
#include "schema/number.h"
#include "schema/timestamp.h"
#include "tools/infer/decimal.h"
#include "tools/infer/labels.h"

/* strptime() reads 04 as a year, but nobody means one before 1800. */
#define EARLIEST_US (INT64_C(-5364662400) * 1000000)

static const struct date {
    const char *format;
    const char *swapped; /* with the month first, or NULL */
    bool needs_label;    /* it could as well be a version or a time of day */
} dates[] = {
    {"%Y-%m-%d", NULL, false},       {"%Y/%m/%d", NULL, false},  {"%d/%m/%Y", "%m/%d/%Y", false},
    {"%d-%m-%Y", "%m-%d-%Y", false}, {"%d.%m.%Y", NULL, false},  {"%d %b %Y", NULL, false},
    {"%d-%b-%Y", NULL, false},       {"%b %d, %Y", NULL, false}, {"%d/%m/%y", "%m/%d/%y", true},
    {"%d.%m.%y", NULL, true},
};

static const char *const clocks[] = {
    "%H:%M:%S", "%H:%M:%S.%f", "%H:%M",        "%H.%M.%S",        "%I:%M:%S %p",
    "%I:%M %p", "%H:%M:%S %z", "%H:%M:%S UTC", "%H:%M:%S.%f UTC",
};

/* Those of web servers' logs, and of HTTP. */
static const char *const wholes[] = {"%d/%b/%Y:%H:%M:%S %z", "%a, %d %b %Y %H:%M:%S GMT"};

static bool fits_format(const struct sample *sample, const struct trait *trait, const char *format)
{
    struct atom_walk walk = {.sample = sample, .trait = trait};
    int64_t time_us;
    for (const struct atom *atom; (atom = atom_walk_next(&walk));)
        if (!guess_is_gap(sample, atom) &&
            (!timestamp_parse_format(guess_text(sample, atom), format, &time_us) ||
             time_us < EARLIEST_US))
            return false;
    return true;
}

/* Whether all values are ISO 8601 text or, under a telling name, numbers in the unit. */
static bool fits_unit(struct guess *guess, const struct sample *sample, const struct trait *trait,
                      enum csv_decimal decimal, enum time_unit unit)
{
    struct feature feature = {.type = FEATURE_TIMESTAMP, .unit = unit};
    struct atom_walk walk = {.sample = sample, .trait = trait};
    struct buffer scratch = {0};
    bool fits = true, has_numbers = false, is_timely = label_is_timely(trait->path);
    for (const struct atom *atom; fits && (atom = atom_walk_next(&walk));) {
        if (guess_is_gap(sample, atom))
            continue;
        struct slice text = guess_text(sample, atom);
        struct number number;
        struct error ignored;
        int64_t time_us;
        if (atom->kind == ATOM_CELL && csv_is_number(text))
            fits = decimal_read(decimal, text, &scratch, &text) && !csv_is_rounded(text);
        has_numbers |= number_parse(text, &number);
        fits =
            fits && (is_timely || !has_numbers) &&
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

/* Tries the date's formats with `clock` after them, which may be NULL. */
static bool fits_date(struct guess *guess, const struct sample *sample, const struct trait *trait,
                      const struct date *date, const char *clock)
{
    if (date->needs_label && !label_is_timely(trait->path))
        return false;
    bool fits = false;
    const char *orders[] = {date->format, date->swapped};
    for (size_t i = 0; i < COUNT_OF(orders) && orders[i]; i++) {
        char format[GUESS_FORMAT_BYTES];
        snprintf(format, sizeof format, "%s%s%s", orders[i], clock ? " " : "", clock ? clock : "");
        if (!fits_format(sample, trait, format))
            continue;
        guess->note = fits ? "CHECK: the month could come first; if it does, swap %d and %m" : NULL;
        if (!fits)
            memcpy(guess->format, format, sizeof format);
        fits = true;
    }
    return fits;
}

static bool fits_any(struct guess *guess, const struct sample *sample, const struct trait *trait,
                     enum csv_decimal decimal)
{
    for (enum time_unit unit = UNIT_S; unit <= UNIT_NS; unit++)
        if (fits_unit(guess, sample, trait, decimal, unit))
            return true;
    for (size_t i = 0; i < COUNT_OF(dates); i++)
        for (size_t j = 0; j <= COUNT_OF(clocks); j++)
            if (fits_date(guess, sample, trait, &dates[i], j > 0 ? clocks[j - 1] : NULL))
                return true;
    for (size_t i = 0; i < COUNT_OF(wholes); i++) {
        if (fits_format(sample, trait, wholes[i])) {
            snprintf(guess->format, sizeof guess->format, "%s", wholes[i]);
            return true;
        }
    }
    return false;
}

bool times_guess(struct guess *guess, const struct sample *sample, const struct trait *trait,
                 enum csv_decimal decimal)
{
    if (!fits_any(guess, sample, trait, decimal))
        return false;
    guess->type = FEATURE_TIMESTAMP;
    return true;
}

/* Whether both have a value in just the same rows, and no gaps. */
static bool go_together(const struct sample *sample, const struct trait *a, const struct trait *b)
{
    if (a->entries.size != b->entries.size || a->flaw || b->flaw || a->shape.rank > 0 ||
        b->shape.rank > 0)
        return false;
    for (size_t i = 0; i < trait_entry_count(a); i++) {
        const struct sample_entry *left = trait_entry(a, i), *right = trait_entry(b, i);
        if (left->row != right->row ||
            guess_is_gap(sample, sample_atom(sample, left->first_atom)) ||
            guess_is_gap(sample, sample_atom(sample, right->first_atom)))
            return false;
    }
    return true;
}

bool times_join(struct guess *guess, const struct sample *sample, const struct trait *date,
                const struct trait *clock)
{
    if (!go_together(sample, date, clock))
        return false;
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        if (!fits_format(sample, clock, clocks[i]))
            continue;
        for (size_t j = 0; j < COUNT_OF(dates); j++) {
            if (!fits_date(guess, sample, date, &dates[j], NULL))
                continue;
            size_t size = strlen(guess->format);
            snprintf(guess->format + size, sizeof guess->format - size, " %s", clocks[i]);
            return true;
        }
    }
    return false;
}
