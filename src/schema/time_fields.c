#include "schema/time_fields.h"

#include "schema/calendar.h"

/* 29 February 2096 is followed by 29 February 2104. */
#define LEAP_YEARS_APART_MAX 8

static bool has(const struct time_fields *fields, unsigned any_of)
{
    return (fields->given & any_of) != 0;
}

static bool is_iso_date(unsigned given)
{
    return (given & TIME_BIT(ISO_WEEK)) && (given & TIME_ANY_ISO_YEAR) &&
           !((given & TIME_ANY_YEAR) && (given & (TIME_BIT(DAY) | TIME_BIT(DAY_OF_YEAR))));
}

bool time_fields_lack_year(unsigned given)
{
    return (given & TIME_ANY_DATE) && !(given & TIME_ANY_YEAR) && !is_iso_date(given);
}

/* Two digits with no century are 1969 to 2068, as POSIX says. */
static int64_t whole_year(const struct time_fields *fields, enum time_field whole,
                          enum time_field two_digits)
{
    if (has(fields, 1U << whole))
        return fields->values[whole];
    int64_t year = fields->values[two_digits];
    if (has(fields, TIME_BIT(CENTURY)))
        return fields->values[TIME_CENTURY] * 100 + year;
    return year + (year >= 69 ? 1900 : 2000);
}

/* How far the weekday is into a week that begins on `first`. */
static int64_t days_into_week(const struct time_fields *fields, int first)
{
    return has(fields, TIME_BIT(WEEKDAY)) ? (fields->values[TIME_WEEKDAY] - first + 7) % 7 : 0;
}

/* Week 1 is the one that holds 4 January. */
static bool find_iso_day(const struct time_fields *fields, int64_t *day)
{
    int64_t year = whole_year(fields, TIME_ISO_YEAR, TIME_SHORT_ISO_YEAR);
    int64_t fourth = calendar_new_year(year) + 3;
    int64_t monday = fourth - calendar_days_since(CALENDAR_MONDAY, fourth) +
                     (fields->values[TIME_ISO_WEEK] - 1) * 7;
    *day = monday + days_into_week(fields, CALENDAR_MONDAY);
    return year >= 1 && calendar_year_of(monday + 3) == year;
}

/* Week 1 begins on the year's first Sunday, or Monday. The days before it are week 0. */
static int64_t find_day_in_week(const struct time_fields *fields, int64_t new_year)
{
    int first = has(fields, TIME_BIT(SUNDAY_WEEK)) ? CALENDAR_SUNDAY : CALENDAR_MONDAY;
    int64_t week = fields->values[first == CALENDAR_SUNDAY ? TIME_SUNDAY_WEEK : TIME_MONDAY_WEEK];
    if (week == 0 && !has(fields, TIME_BIT(WEEKDAY)))
        return new_year;
    int64_t week_0 = new_year - 1 - calendar_days_since(first, new_year - 1);
    return week_0 + week * 7 + days_into_week(fields, first);
}

/* A year or month that is given alone stands for its first day. */
static bool find_day(const struct time_fields *fields, int64_t year, int64_t *day)
{
    const int64_t *values = fields->values;
    int64_t month = has(fields, TIME_BIT(MONTH)) ? values[TIME_MONTH] : 1;
    if (has(fields, TIME_BIT(MONTH)) && has(fields, TIME_BIT(DAY)))
        return calendar_find_day(year, month, values[TIME_DAY], day);
    if (has(fields, TIME_BIT(DAY_OF_YEAR)))
        *day = calendar_new_year(year) + values[TIME_DAY_OF_YEAR] - 1;
    else if (has(fields, TIME_BIT(SUNDAY_WEEK) | TIME_BIT(MONDAY_WEEK)))
        *day = find_day_in_week(fields, calendar_new_year(year));
    else
        return calendar_find_day(year, month, 1, day);
    return year >= 1 && calendar_year_of(*day) == year;
}

/* The latest such day that begins no later than `last_midnight_us`. */
static bool find_latest_day(const struct time_fields *fields, int64_t last_midnight_us,
                            int64_t *day)
{
    int64_t year = calendar_year_of(last_midnight_us / CALENDAR_DAY_US);
    for (int back = 0; back <= LEAP_YEARS_APART_MAX; back++)
        if (find_day(fields, year - back, day) && *day * CALENDAR_DAY_US <= last_midnight_us)
            return true;
    return false;
}

static enum time_fit check_date(const struct time_fields *fields, int64_t day)
{
    int64_t year = calendar_year_of(day), days_before = day - calendar_new_year(year);
    int64_t month = days_before / 31 + 1;
    month += calendar_days_before_month(year, month + 1) <= days_before;
    int64_t since_sunday = calendar_days_since(CALENDAR_SUNDAY, day);
    int64_t since_monday = calendar_days_since(CALENDAR_MONDAY, day);
    int64_t thursday = day - since_monday + 3, iso_year = calendar_year_of(thursday);
    const int64_t actual[] = {
        [TIME_YEAR] = year,
        [TIME_CENTURY] = year / 100,
        [TIME_SHORT_YEAR] = year % 100,
        [TIME_MONTH] = month,
        [TIME_DAY] = days_before - calendar_days_before_month(year, month) + 1,
        [TIME_DAY_OF_YEAR] = days_before + 1,
        [TIME_WEEKDAY] = since_sunday,
        [TIME_SUNDAY_WEEK] = (days_before + 7 - since_sunday) / 7,
        [TIME_MONDAY_WEEK] = (days_before + 7 - since_monday) / 7,
        [TIME_ISO_WEEK] = (thursday - calendar_new_year(iso_year)) / 7 + 1,
        [TIME_ISO_YEAR] = iso_year,
        [TIME_SHORT_ISO_YEAR] = iso_year % 100,
    };
    for (unsigned field = 0; field < TIME_HOUR; field++)
        if (has(fields, 1U << field) && fields->values[field] != actual[field])
            return field == TIME_WEEKDAY ? TIME_WRONG_WEEKDAY : TIME_CONTRADICTORY;
    return TIME_FITS;
}

/* Beside AM or PM, %H may be on either clock: "03 PM" and "15 PM" are the same hour. */
static bool find_hour(const struct time_fields *fields, int64_t *hour)
{
    const int64_t *values = fields->values;
    bool has_12 = has(fields, TIME_BIT(HOUR_OF_12));
    int64_t written = values[has(fields, TIME_BIT(HOUR)) ? TIME_HOUR : TIME_HOUR_OF_12];
    *hour = has(fields, TIME_BIT(IS_PM)) ? written % 12 + 12 * values[TIME_IS_PM] : written;
    if (has_12 && values[TIME_HOUR_OF_12] % 12 != written % 12)
        return false;
    bool is_on_24_hour_clock =
        has(fields, TIME_BIT(HOUR)) && (has_12 || written == 0 || written > 12);
    return !is_on_24_hour_clock || *hour == written;
}

enum time_fit time_fields_join(const struct time_fields *fields, int64_t received_us,
                               int64_t *value_us)
{
    const int64_t *values = fields->values;
    /* Seconds since 1970 are the same in every zone. */
    if (has(fields, TIME_BIT(EPOCH_S))) {
        *value_us = values[TIME_EPOCH_S] * 1000000 + values[TIME_FRACTION_US];
        return TIME_FITS;
    }
    int64_t hour, day = 0;
    if (!find_hour(fields, &hour))
        return TIME_CONTRADICTORY;
    int64_t seconds = (hour * 60 + values[TIME_MINUTE]) * 60 + values[TIME_SECOND];
    int64_t clock_us = (seconds - values[TIME_OFFSET_S]) * 1000000 + values[TIME_FRACTION_US];
    bool exists = true;
    if (time_fields_lack_year(fields->given))
        exists = find_latest_day(fields, received_us + CALENDAR_DAY_US - clock_us, &day);
    else if (is_iso_date(fields->given))
        exists = find_iso_day(fields, &day);
    else if (has(fields, TIME_ANY_YEAR))
        exists = find_day(fields, whole_year(fields, TIME_YEAR, TIME_SHORT_YEAR), &day);
    if (!exists)
        return TIME_IMPOSSIBLE;
    *value_us = day * CALENDAR_DAY_US + clock_us;
    return check_date(fields, day);
}
