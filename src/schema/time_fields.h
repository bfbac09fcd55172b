/* The fields that a `format` finds in a text, and the time that they stand for. Pure.
 *
 * No field is ignored. A date is taken from month and day, else from the day of the year, else from
 * a week and weekday, and every other field must then agree with it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum time_field {
    TIME_YEAR,
    TIME_CENTURY,
    TIME_SHORT_YEAR,
    TIME_MONTH,
    TIME_DAY,
    TIME_DAY_OF_YEAR,
    TIME_WEEKDAY, /* from 0 for Sunday */
    TIME_SUNDAY_WEEK,
    TIME_MONDAY_WEEK,
    TIME_ISO_WEEK,
    TIME_ISO_YEAR,
    TIME_SHORT_ISO_YEAR,
    /* Those above are of the date. */
    TIME_HOUR,
    TIME_HOUR_OF_12,
    TIME_IS_PM,
    TIME_MINUTE,
    TIME_SECOND,
    TIME_FRACTION_US,
    TIME_EPOCH_S,
    TIME_OFFSET_S,
    TIME_FIELD_COUNT
};

/* Sets of fields. */
#define TIME_BIT(name) (1U << TIME_##name)
#define TIME_ANY_DATE (TIME_BIT(HOUR) - 1)
#define TIME_ANY_YEAR (TIME_BIT(YEAR) | TIME_BIT(SHORT_YEAR))
#define TIME_ANY_ISO_YEAR (TIME_BIT(ISO_YEAR) | TIME_BIT(SHORT_ISO_YEAR))
#define TIME_ANY_WEEK (TIME_BIT(SUNDAY_WEEK) | TIME_BIT(MONDAY_WEEK) | TIME_BIT(ISO_WEEK))
#define TIME_ANY_HOUR (TIME_BIT(HOUR) | TIME_BIT(HOUR_OF_12))

struct time_fields {
    unsigned given;
    int64_t values[TIME_FIELD_COUNT]; /* each within its conversion's range; 0 unless given */
};

enum time_fit {
    TIME_FITS,
    TIME_OTHER_FORM, /* the text does not look like the format */
    TIME_IMPOSSIBLE,
    TIME_WRONG_WEEKDAY,
    TIME_CONTRADICTORY,
    TIME_NAMED_ZONE,
};

/* Whether these fields make a date whose year has to come from the time of arrival. */
bool time_fields_lack_year(unsigned given);

/* A date with no year takes the latest that puts the time at most a day after `received_us`. With
 * no date at all, the day is 1 January 1970. */
enum time_fit time_fields_join(const struct time_fields *fields, int64_t received_us,
                               int64_t *value_us);
