#include "tools/infer/time_guess.h"

#include <ctype.h>
#include <stdio.h>

#include "codec/csv/number.h"
#include "schema/number.h"
#include "schema/timestamp.h"
#include "tools/infer/decimal_mark.h"
#include "tools/infer/field_name.h"
#include "util/clock.h"

/* strptime() reads 04 as a year, but nobody means one before 1800. */
#define EARLIEST_US (INT64_C(-5364662400) * 1000000)

static const struct date {
    const char *orders[3]; /* the likeliest first */
    bool needs_time_name;  /* it could as well be a version or a time of day */
} dates[] = {
    {{"%Y-%m-%d"}, false},
    {{"%Y/%m/%d"}, false},
    {{"%d/%m/%Y", "%m/%d/%Y"}, false},
    {{"%d-%m-%Y", "%m-%d-%Y"}, false},
    {{"%d.%m.%Y"}, false},
    {{"%d %b %Y"}, false},
    {{"%d-%b-%Y"}, false},
    {{"%b %d, %Y"}, false},
    {{"%Y.%m.%d"}, true},
    {{"%d/%m/%y", "%m/%d/%y", "%y/%m/%d"}, true},
    {{"%d-%m-%y", "%m-%d-%y", "%y-%m-%d"}, true},
    {{"%d.%m.%y"}, true},
};

static const char *const time_formats[] = {
    "%H:%M:%S",    "%H:%M:%S.%f",    "%H:%M",          "%H.%M.%S",        "%I:%M:%S %p",
    "%I:%M %p",    "%H:%M:%S %z",    "%H:%M:%S UTC",   "%H:%M:%S.%f UTC", "%H:%M:%S,%f",
    "%H:%M:%S:%f", "%I:%M:%S.%f %p", "%H:%M:%S.%f %z",
};

/* The formats of web servers' logs, HTTP, ctime(3) and date(1). */
static const char *const full_formats[] = {
    "%d/%b/%Y:%H:%M:%S %z",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%a, %d %b %Y %H:%M:%S %z",
    "%a %b %d %H:%M:%S %Y",
    "%a %b %d %H:%M:%S %z %Y",
    "%a %b %d %H:%M:%S UTC %Y",
    "%Y%m%d %H:%M:%S",
    "%Y%m%d-%H:%M:%S",
    "%Y%m%d-%H:%M:%S.%f",
    "%Y%m%d-%H:%M:%S:%f",
    "%Y%m%d_%H%M%S",
};

/* Those of syslog, Android and glog, which have no year. */
static const char *const yearless_formats[] = {
    "%b %d %H:%M:%S",    "%b %d %H:%M:%S.%f", "%m-%d %H:%M:%S",
    "%m-%d %H:%M:%S.%f", "%m%d %H:%M:%S.%f",
};

/* Dates that are digits alone. strptime() would take fewer digits too, so they are counted. */
static const struct compact_date {
    const char *format;
    size_t digits;
    const char *note;
} compact_dates[] = {
    {"%Y%m%d", 8, "a date, going by its name and digits"},
    {"%Y%m%d%H", 10,
     "CHECK: read as a date and an hour; if it is seconds since 1970, put `unit: s` for `format`"},
    {"%Y%m%d%H%M", 12, "a date and time, going by its name and digits"},
    {"%Y%m%d%H%M%S", 14, "a date and time, going by its name and digits"},
    {"%Y%m%d%H%M%S%f", 17, "a date and time, going by its name and digits"},
};

static void set_format(struct guess *guess, const char *format, const char *note)
{
    snprintf(guess->format, sizeof guess->format, "%s", format);
    guess->note = note;
}

/* Whether each value is so many digits, from `least` up to `most`. */
static bool has_digits(const struct sample *sample, const struct sample_field *field, size_t count,
                       const char *least, const char *most)
{
    struct sample_walk walk = {.sample = sample, .field = field};
    for (const struct sample_scalar *scalar; (scalar = sample_walk_next(&walk));) {
        struct slice text = guess_text(sample, scalar);
        if (!guess_is_gap(sample, scalar) && (text.size != count || !number_is_integer_text(text) ||
                                              memcmp(text.data, least, strlen(least)) < 0 ||
                                              memcmp(text.data, most, strlen(most)) > 0))
            return false;
    }
    return true;
}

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
    bool fits = true, has_numbers = false,
         has_time_name = field->is_numbered || field_name_suggests_time(field->label);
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
            scalar_to_timestamp(&feature, (struct scalar){SCALAR_TEXT, text}, &time_us, &ignored) &&
            (!field->is_numbered || !has_numbers || time_us <= clock_wall_us());
    }
    buffer_free(&scratch);
    if (fits) {
        guess->unit = unit;
        guess->has_unit = has_numbers;
        if (has_numbers)
            guess->note = field->is_numbered ? "CHECK: a time, going by its size alone"
                                             : "a time, going by its name and size";
    }
    return fits;
}

struct joined_format {
    char text[GUESS_FORMAT_BYTES];
};

/* `time_of_day` may be NULL. */
static struct joined_format join_formats(const char *date, const char *time_of_day)
{
    struct joined_format format;
    snprintf(format.text, sizeof format.text, "%s%s%s", date, time_of_day ? " " : "",
             time_of_day ? time_of_day : "");
    return format;
}

/* Tries the date's formats, followed by the format `time_of_day` unless that is NULL. */
static bool fits_date(struct guess *guess, const struct sample *sample,
                      const struct sample_field *field, const struct date *date,
                      const char *time_of_day)
{
    if (date->needs_time_name && !field_name_suggests_time(field->label))
        return false;
    bool fits = false;
    const char *const doubts[COUNT_OF(date->orders)] = {
        [1] = "CHECK: the month could come first; if it does, swap %d and %m",
        [2] = "CHECK: its parts could be in another order; if they are, reorder %d, %m and %y",
    };
    for (size_t i = 0; i < COUNT_OF(date->orders) && date->orders[i]; i++) {
        struct joined_format format = join_formats(date->orders[i], time_of_day);
        if (!fits_format(sample, field, format.text))
            continue;
        guess->note = fits ? doubts[i] : NULL;
        if (!fits)
            memcpy(guess->format, format.text, sizeof format.text);
        fits = true;
    }
    return fits;
}

static bool fits_compact(struct guess *guess, const struct sample *sample,
                         const struct sample_field *field)
{
    if (!field->is_numbered && !field_name_suggests_date(field->label))
        return false;
    for (const struct compact_date *date = compact_dates;
         date < compact_dates + COUNT_OF(compact_dates); date++) {
        if (has_digits(sample, field, date->digits, "19", "20") &&
            fits_format(sample, field, date->format)) {
            set_format(guess, date->format, date->note);
            return true;
        }
    }
    /* Too many other numbers have this form, so it needs the very name. */
    if (!slice_is_caseless(slice_of_text(field->label), "hour") ||
        !has_digits(sample, field, 8, "0", "9") || !fits_format(sample, field, "%y%m%d%H"))
        return false;
    set_format(guess, "%y%m%d%H",
               "CHECK: read as a year of two digits, a month, a day and an hour");
    return true;
}

static bool fits_one_of(struct guess *guess, const struct sample *sample,
                        const struct sample_field *field, const char *const *formats, size_t count,
                        const char *note)
{
    for (size_t i = 0; i < count; i++) {
        if (fits_format(sample, field, formats[i])) {
            set_format(guess, formats[i], note);
            return true;
        }
    }
    return false;
}

static bool fits_any(struct guess *guess, const struct sample *sample,
                     const struct sample_field *field, enum csv_decimal decimal)
{
    if (fits_compact(guess, sample, field))
        return true;
    for (enum time_unit unit = UNIT_S; unit <= UNIT_NS; unit++)
        if (fits_unit(guess, sample, field, decimal, unit))
            return true;
    for (size_t i = 0; i < COUNT_OF(dates); i++)
        for (size_t j = 0; j <= COUNT_OF(time_formats); j++)
            if (fits_date(guess, sample, field, &dates[i], j > 0 ? time_formats[j - 1] : NULL))
                return true;
    return fits_one_of(guess, sample, field, full_formats, COUNT_OF(full_formats), NULL) ||
           fits_one_of(guess, sample, field, yearless_formats, COUNT_OF(yearless_formats),
                       "CHECK: it has no year, so import goes by when the file was last changed");
}

size_t time_guess_find_clock(struct slice text)
{
    size_t colons = 0, digits = 0;
    for (size_t at = 0; at <= text.size; at++) {
        uint8_t byte = at < text.size ? text.data[at] : 0;
        if (isdigit(byte)) {
            digits++;
            continue;
        }
        bool is_part = digits == 1 || digits == 2;
        if (is_part && colons == 2)
            return at;
        colons = is_part && byte == ':' ? colons + 1 : 0;
        digits = 0;
    }
    return 0;
}

bool time_guess_has_bare_millis(const struct sample *sample, const struct sample_field *field)
{
    struct sample_walk walk = {.sample = sample, .field = field};
    bool has_short = false, keeps_last_zeros = false;
    for (const struct sample_scalar *scalar; (scalar = sample_walk_next(&walk));) {
        if (guess_is_gap(sample, scalar))
            continue;
        struct slice text = guess_text(sample, scalar);
        size_t mark = time_guess_find_clock(text), digits = 0;
        if (mark == 0 || mark == text.size || !text.data[mark] || !strchr(".,:", text.data[mark]))
            return false;
        while (mark + 1 + digits < text.size && isdigit(text.data[mark + 1 + digits]))
            digits++;
        if (digits > 3 || (digits > 1 && text.data[mark + 1] == '0'))
            return false;
        has_short |= digits < 3;
        /* Fractions vary in length only if their last zeros are dropped. */
        keeps_last_zeros |= text.data[mark] == ':' || (digits == 3 && text.data[mark + 3] == '0');
    }
    return has_short && keeps_last_zeros;
}

bool time_guess_make(struct guess *guess, const struct sample *sample,
                     const struct sample_field *field, enum csv_decimal decimal)
{
    if (!fits_any(guess, sample, field, decimal))
        return false;
    guess->type = FEATURE_TIMESTAMP;
    return true;
}

static bool is_in_one_of(struct slice text, const char *const *formats, size_t count)
{
    int64_t time_us;
    for (size_t i = 0; i < count; i++)
        if (timestamp_parse_format(text, formats[i], &time_us))
            return true;
    return false;
}

bool time_guess_is_time(struct slice text)
{
    int64_t time_us;
    for (size_t i = 0; i < COUNT_OF(dates); i++) {
        for (size_t j = 0; j <= COUNT_OF(time_formats); j++) {
            const char *time_of_day = j > 0 ? time_formats[j - 1] : NULL;
            for (size_t k = 0; k < COUNT_OF(dates[i].orders) && dates[i].orders[k]; k++)
                if (timestamp_parse_format(text, join_formats(dates[i].orders[k], time_of_day).text,
                                           &time_us))
                    return true;
        }
    }
    return timestamp_parse_iso(text, &time_us) ||
           is_in_one_of(text, time_formats, COUNT_OF(time_formats)) ||
           is_in_one_of(text, full_formats, COUNT_OF(full_formats)) ||
           is_in_one_of(text, yearless_formats, COUNT_OF(yearless_formats));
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

/* Whether the two, with a space between them, are ISO 8601 in every row. Unlike a format, that lets
 * the fraction come and go. */
static bool join_as_iso(const struct sample *sample, const struct sample_field *date,
                        const struct sample_field *time_of_day)
{
    struct sample_walk days = {.sample = sample, .field = date};
    struct sample_walk times = {.sample = sample, .field = time_of_day};
    struct buffer joined = {0};
    bool fits = true;
    for (const struct sample_scalar *day; fits && (day = sample_walk_next(&days));) {
        struct slice time = guess_text(sample, sample_walk_next(&times));
        int64_t time_us;
        joined.size = 0;
        buffer_format(&joined, "%.*s %.*s", SLICE_PRINTF(guess_text(sample, day)),
                      SLICE_PRINTF(time));
        fits = memchr(time.data, ':', time.size) &&
               timestamp_parse_iso(buffer_slice(&joined), &time_us);
    }
    buffer_free(&joined);
    return fits;
}

static const char *find_time_format(const struct sample *sample, const struct sample_field *field)
{
    for (size_t i = 0; i < COUNT_OF(time_formats); i++)
        if (fits_format(sample, field, time_formats[i]))
            return time_formats[i];
    bool is_compact = field_name_is_time_of_day(field->label) &&
                      has_digits(sample, field, 6, "0", "2") &&
                      fits_format(sample, field, "%H%M%S");
    return is_compact ? "%H%M%S" : NULL;
}

/* Leaves the format in the guess, if the field holds dates alone. */
static bool find_date_format(struct guess *guess, const struct sample *sample,
                             const struct sample_field *field)
{
    bool fits = strcmp(guess->format, compact_dates[0].format) == 0;
    for (size_t i = 0; !fits && i < COUNT_OF(dates); i++)
        fits = fits_date(guess, sample, field, &dates[i], NULL);
    return fits;
}

bool time_guess_join(struct guess *guess, const struct sample *sample,
                     const struct sample_field *date, const struct sample_field *time_of_day)
{
    if (!go_together(sample, date, time_of_day) || time_guess_has_bare_millis(sample, time_of_day))
        return false;
    const char *time_format = find_time_format(sample, time_of_day);
    if (time_format && find_date_format(guess, sample, date)) {
        set_format(guess, join_formats(guess->format, time_format).text, guess->note);
        return true;
    }
    if (!join_as_iso(sample, date, time_of_day))
        return false;
    set_format(guess, "", NULL);
    return true;
}
