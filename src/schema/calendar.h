/* The Gregorian calendar, for the years 1 to 9999. A `day` counts from 1 January 1970, and months
 * and their days from 1. Unlike timegm() and gmtime_r(), these take no lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CALENDAR_DAY_US (INT64_C(86400) * 1000000)

static inline bool calendar_is_leap_year(int64_t year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

/* Month 13 gives the length of the year. */
static inline int64_t calendar_days_before_month(int64_t year, int64_t month)
{
    static const int days[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    return days[month - 1] + (month > 2 && calendar_is_leap_year(year));
}

static inline int64_t calendar_new_year(int64_t year)
{
    int64_t past = year - 1;
    return past * 365 + past / 4 - past / 100 + past / 400 - 719162;
}

/* Fails for a date that does not exist, such as 30 February. */
static inline bool calendar_find_day(int64_t year, int64_t month, int64_t day_of_month,
                                     int64_t *day)
{
    if (year < 1 || year > 9999 || month < 1 || month > 12 || day_of_month < 1)
        return false;
    int64_t day_of_year = calendar_days_before_month(year, month) + day_of_month;
    *day = calendar_new_year(year) + day_of_year - 1;
    return day_of_year <= calendar_days_before_month(year, month + 1);
}

static inline int64_t calendar_year_of(int64_t day)
{
    int64_t year = 1971 + day * 400 / 146097; /* never too early */
    while (calendar_new_year(year) > day)
        year--;
    return year;
}

enum {
    CALENDAR_SUNDAY,
    CALENDAR_MONDAY
};

/* How many days it is since the last such weekday: 0 to 6. */
static inline int64_t calendar_days_since(int64_t weekday, int64_t day)
{
    return ((day + 4 - weekday) % 7 + 7) % 7;
}
