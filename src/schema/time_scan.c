#include "schema/time_scan.h"

static bool is_at_digit(const struct cursor *from)
{
    return from->at < from->end && *from->at >= '0' && *from->at <= '9';
}

bool time_scan_one_of(struct cursor *from, const char *characters)
{
    bool found = from->at < from->end && *from->at != '\0' && strchr(characters, *from->at);
    from->at += found;
    return found;
}

int time_scan_digits(struct cursor *from, int count)
{
    int value = 0;
    for (; count > 0 && is_at_digit(from); count--)
        value = value * 10 + (*from->at++ - '0');
    if (count > 0)
        cursor_fail(from);
    return value;
}

int time_scan_fraction_us(struct cursor *from)
{
    int value = time_scan_digits(from, 1) * 100000;
    for (int weight = 10000; is_at_digit(from); weight /= 10)
        value += (*from->at++ - '0') * weight;
    return value;
}

bool time_scan_sixtieths(struct cursor *from, int *value)
{
    if (!time_scan_one_of(from, ":") && !is_at_digit(from))
        return false;
    *value = time_scan_digits(from, 2);
    return true;
}

int time_scan_offset_s(struct cursor *from)
{
    if (time_scan_one_of(from, "Zz"))
        return 0;
    bool is_west = time_scan_one_of(from, "-");
    if (!is_west && !time_scan_one_of(from, "+"))
        cursor_fail(from);
    int hours = time_scan_digits(from, 2);
    int minutes = 0;
    time_scan_sixtieths(from, &minutes);
    if (hours > 23 || minutes > 59)
        cursor_fail(from);
    return (hours * 60 + minutes) * (is_west ? -60 : 60);
}

bool time_scan_is_utc(struct slice zone_name)
{
    return slice_is_caseless(zone_name, "UTC") || slice_is_caseless(zone_name, "GMT") ||
           slice_is_caseless(zone_name, "Z");
}
