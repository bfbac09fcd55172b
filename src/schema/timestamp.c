#include "schema/timestamp.h"

#include <ctype.h>

#include "schema/calendar.h"
#include "schema/time_format.h"
#include "schema/time_scan.h"

static int64_t take_day(struct cursor *from)
{
    int year = time_scan_digits(from, 4);
    bool has_hyphens = time_scan_one_of(from, "-");
    int month = time_scan_digits(from, 2);
    int64_t day = 0;
    if (time_scan_one_of(from, "-") != has_hyphens ||
        !calendar_find_day(year, month, time_scan_digits(from, 2), &day))
        cursor_fail(from);
    return day;
}

/* What may follow an offset. Go writes the offset again for a zone that has no name. */
static void take_zone_name(struct cursor *from, int offset_s)
{
    if (time_scan_one_of(from, "[")) {
        while (from->at < from->end && *from->at != ']')
            from->at++;
        if (!time_scan_one_of(from, "]"))
            cursor_fail(from);
    } else if (time_scan_one_of(from, " ")) {
        const uint8_t *start = from->at;
        while (from->at < from->end && isalpha(*from->at))
            from->at++;
        struct slice name = slice_between(start, from->at);
        /* "+0100 PM" is a time on the 12-hour clock. */
        if (name.size == 0 ? time_scan_offset_s(from) != offset_s
                           : name.size < 3 || (time_scan_is_utc(name) && offset_s != 0))
            cursor_fail(from);
    }
}

static int take_zone_s(struct cursor *from)
{
    if (cursor_left(from) > 1)
        time_scan_one_of(from, " ");
    if (from->at == from->end)
        return 0;
    if (cursor_left(from) == strlen("UTC") &&
        time_scan_is_utc(slice_between(from->at, from->end))) {
        from->at = from->end;
        return 0;
    }
    int offset_s = time_scan_offset_s(from);
    take_zone_name(from, offset_s);
    return offset_s;
}

/* The time of day, less the zone's offset. */
static int64_t take_clock_us(struct cursor *from)
{
    int hour = time_scan_digits(from, 2), minute = 0, second = 0, fraction_us = 0;
    if (time_scan_sixtieths(from, &minute) && time_scan_sixtieths(from, &second) &&
        time_scan_one_of(from, ".,"))
        fraction_us = time_scan_fraction_us(from);
    if (hour > 23 || minute > 59 || second > 60)
        cursor_fail(from);
    return ((hour * 60 + minute) * 60 + second - take_zone_s(from)) * INT64_C(1000000) +
           fraction_us;
}

bool timestamp_parse_iso(struct slice text, int64_t *value_us)
{
    if (text.size == 0)
        return false;
    struct cursor from = cursor_of(text);
    int64_t time_us = take_day(&from) * CALENDAR_DAY_US;
    if (time_scan_one_of(&from, "Tt "))
        time_us += take_clock_us(&from);
    if (from.failed || from.at != from.end)
        return false;
    *value_us = time_us;
    return true;
}

bool timestamp_parse_format(struct slice text, const char *format, int64_t *value_us)
{
    return time_format_read(format, text, TIMESTAMP_NO_ARRIVAL, value_us) == TIME_FITS;
}
