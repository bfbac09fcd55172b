#include "schema/timestamp.h"

#include <stdio.h>
#include <time.h>

#include "util/wire.h"

static bool is_leap_year(int year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static int days_in_month(int year, int month)
{
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return days[month] + (month == 1 && is_leap_year(year));
}

static int64_t days_before_year(int year)
{
    int64_t past = year - 1;
    return past * 365 + past / 4 - past / 100 + past / 400;
}

/* Unlike timegm(), it refuses the 30th of February, and takes no lock. */
static bool join_fields(const struct tm *time, int fraction_us, int64_t *value_us)
{
    int year = time->tm_year + 1900;
    if (year < 1 || year > 9999 || time->tm_mon < 0 || time->tm_mon > 11 || time->tm_mday < 1 ||
        time->tm_mday > days_in_month(year, time->tm_mon) || time->tm_hour > 23 ||
        time->tm_min > 59 || time->tm_sec > 60)
        return false;
    int64_t days = days_before_year(year) - days_before_year(1970) + time->tm_mday - 1;
    for (int month = 0; month < time->tm_mon; month++)
        days += days_in_month(year, month);
    int64_t seconds = ((days * 24 + time->tm_hour) * 60 + time->tm_min) * 60 + time->tm_sec;
    *value_us = (seconds - time->tm_gmtoff) * 1000000 + fraction_us;
    return true;
}

static bool is_at_digit(const struct cursor *from)
{
    return from->at < from->end && *from->at >= '0' && *from->at <= '9';
}

static bool take_one_of(struct cursor *from, const char *characters)
{
    bool found = from->at < from->end && *from->at != '\0' && strchr(characters, *from->at);
    from->at += found;
    return found;
}

static int take_digits(struct cursor *from, int count)
{
    int value = 0;
    for (; count > 0 && is_at_digit(from); count--)
        value = value * 10 + (*from->at++ - '0');
    if (count > 0)
        cursor_fail(from);
    return value;
}

static int take_fraction_us(struct cursor *from)
{
    int value = take_digits(from, 1) * 100000;
    for (int weight = 10000; is_at_digit(from); weight /= 10)
        value += (*from->at++ - '0') * weight;
    return value;
}

static void take_date(struct cursor *from, struct tm *time)
{
    time->tm_year = take_digits(from, 4) - 1900;
    bool has_hyphens = take_one_of(from, "-");
    time->tm_mon = take_digits(from, 2) - 1;
    if (take_one_of(from, "-") != has_hyphens)
        cursor_fail(from);
    time->tm_mday = take_digits(from, 2);
}

/* Minutes or seconds, which may be left out. */
static bool take_sixtieths(struct cursor *from, int *value)
{
    if (!take_one_of(from, ":") && !is_at_digit(from))
        return false;
    *value = take_digits(from, 2);
    return true;
}

static long take_zone_s(struct cursor *from)
{
    if (cursor_left(from) > 1)
        take_one_of(from, " ");
    if (take_one_of(from, "Zz"))
        return 0;
    bool is_west = take_one_of(from, "-");
    if (!is_west && !take_one_of(from, "+"))
        return 0;
    int hours = take_digits(from, 2);
    int minutes = 0;
    take_sixtieths(from, &minutes);
    if (hours > 23 || minutes > 59)
        cursor_fail(from);
    return (hours * 60L + minutes) * (is_west ? -60 : 60);
}

bool timestamp_parse_iso(struct slice text, int64_t *value_us)
{
    if (text.size == 0)
        return false;
    struct cursor from = cursor_of(text);
    struct tm time = {0};
    int fraction_us = 0;
    take_date(&from, &time);
    if (take_one_of(&from, "Tt ")) {
        time.tm_hour = take_digits(&from, 2);
        if (take_sixtieths(&from, &time.tm_min) && take_sixtieths(&from, &time.tm_sec) &&
            take_one_of(&from, ".,"))
            fraction_us = take_fraction_us(&from);
        time.tm_gmtoff = take_zone_s(&from);
    }
    return !from.failed && from.at == from.end && join_fields(&time, fraction_us, value_us);
}

static const char *find_fraction(const char *format)
{
    for (const char *at = strchr(format, '%'); at && at[1]; at = strchr(at + 2, '%'))
        if (at[1] == 'f')
            return at;
    return NULL;
}

/* strptime() knows no %f, and forgets %I between calls. So the fraction is found by the format
 * before it and cut out of `text`, and what remains is read in one call. */
static const char *parse_with_fraction(char *text, const char *format, const char *mark,
                                       struct tm *time, int *fraction_us)
{
    char rest[TIMESTAMP_TEXT_MAX + 1];
    if (strlen(format) >= sizeof rest)
        return NULL;
    size_t before = (size_t)(mark - format);
    memcpy(rest, format, before);
    rest[before] = '\0';
    char *digits = strptime(text, rest, time);
    if (!digits)
        return NULL;
    struct cursor from = cursor_of(slice_of_text(digits));
    *fraction_us = take_fraction_us(&from);
    memmove(digits, from.at, cursor_left(&from) + 1);
    memcpy(rest + before, mark + 2, strlen(mark + 2) + 1);
    return from.failed ? NULL : strptime(text, rest, time);
}

/* strptime() takes "04" for %Y too, as the year 4. */
static bool has_short_year(struct slice text, const struct tm *time)
{
    char digits[16];
    int year = time->tm_year + 1900;
    return year < 1000 &&
           !memmem(text.data, text.size, digits, (size_t)sprintf(digits, "%04d", year));
}

bool timestamp_parse_format(struct slice text, const char *format, int64_t *value_us)
{
    char copy[TIMESTAMP_TEXT_MAX + 1];
    if (text.size == 0 || text.size >= sizeof copy || memchr(text.data, '\0', text.size))
        return false;
    *slice_put((uint8_t *)copy, text) = '\0';
    struct tm time = {.tm_year = 70, .tm_mday = 1};
    int fraction_us = 0;
    const char *mark = find_fraction(format);
    const char *end = mark ? parse_with_fraction(copy, format, mark, &time, &fraction_us)
                           : strptime(copy, format, &time);
    return end && *end == '\0' && !has_short_year(text, &time) &&
           join_fields(&time, fraction_us, value_us);
}
