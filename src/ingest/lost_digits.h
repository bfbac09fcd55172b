/* Lost digits: warnings of numbers that are accepted, but may not be what the sender meant.
 *
 * Digits are lost in two places. Here, when a float feature rounds to float32: that is expected of
 * a measurement, and a fault in a time or an id. And before a number is sent, when a spreadsheet or
 * a data frame has held an integer as a float: that shows in how it is written.
 *
 * An event keeps its first warning. Values that the fast path takes draw none. */
#pragma once

#include "codec/value.h"
#include "schema/stream.h"
#include "schema/warning.h"
#include "util/text.h"

/* Above this, float32 does not hold every integer. */
#define FLOAT_EXACT_MAX 16777216.0F

/* What a float feature is used for, which decides how much rounding it can bear. */
enum float_role {
    FLOAT_MEASURE,
    FLOAT_LABEL, /* its name is that of a time or an id */
    FLOAT_ORDER, /* `order_by` */
    FLOAT_ID,    /* `dedupe_by` */
};

enum float_role float_role_of(const struct stream *stream, const struct feature *feature);
/* Values of no larger magnitude never draw a warning, unless they have an exponent or more digits
 * than the fast path reads. Negative if any value may. */
double float_role_safe_max(enum float_role role, const struct feature *feature);

struct value_warning {
    const char *advice; /* what follows the value in the message; NULL if there is no warning */
    enum warning_reason reason;
    const char *field;
    struct excerpt value;
};

/* Checks a value that the feature has accepted. */
void lost_digits_check_value(struct value_warning *warning, const struct feature *feature,
                             enum float_role role, struct slice text, const char *field,
                             int64_t received_us);
/* Checks a value that is no measure and came as a float32, so that its sender may have rounded it.
 */
void lost_digits_check_float32(struct value_warning *warning, enum float_role role, float value,
                               const char *field);

/* Checks a session key, or an id that is no feature. `key` is NULL for an id. */
void lost_digits_check_name(struct value_warning *warning, const struct feature *key,
                            struct slice text, const char *field);

/* A test that is cheap enough for every event: names such as 17.0 and 1.2e+18 pass it. */
static inline bool lost_digits_may_be_float(struct slice text)
{
    return text.size > 2 && text.data[0] <= '9' &&
           (text.data[1] == '.' || text.data[text.size - 1] == '0' || text.data[0] == '-');
}
