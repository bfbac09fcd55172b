#include "config/released_time.h"

#include <stdio.h>
#include <time.h>

#include "schema/calendar.h"
#include "schema/time_scan.h"
#include "schema/timestamp.h"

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
    *fraction_us = time_scan_fraction_us(&from);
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

static bool parse_format(struct slice text, const char *format, int64_t *value_us)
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
    int64_t day;
    if (!end || *end != '\0' || has_short_year(text, &time) || time.tm_sec > 60 ||
        !calendar_find_day(time.tm_year + INT64_C(1900), time.tm_mon + 1, time.tm_mday, &day))
        return false;
    int64_t seconds = ((day * 24 + time.tm_hour) * 60 + time.tm_min) * 60 + time.tm_sec;
    *value_us = (seconds - time.tm_gmtoff) * 1000000 + fraction_us;
    return true;
}

bool released_time_read(const struct feature *feature, struct scalar scalar, int64_t *value_us)
{
    if (feature->format && scalar.kind == SCALAR_TEXT &&
        parse_format(scalar.text, feature->format, value_us))
        return true;
    struct feature plain = {.type = FEATURE_TIMESTAMP, .unit = feature->unit};
    struct error ignored;
    return scalar_to_timestamp(&plain, scalar, value_us, &ignored);
}
