/* Scalars: one value as it was written, to its bytes in a payload. JSON, URLs and the config's
 * defaults all come through here, so they agree on what a type takes. Pure. */
#pragma once

#include "schema/feature.h"
#include "util/error.h"

enum scalar_kind {
    SCALAR_NUMBER,  /* unquoted, and not yet checked to be a number: 12, -1e3, NaN */
    SCALAR_TEXT,    /* valid UTF-8, with escapes resolved */
    SCALAR_BOOLEAN, /* "true" or "false" */
};

struct scalar {
    enum scalar_kind kind;
    struct slice text;
};

/* scalar_encode() asks its buffer for no more room than the text's size and this. */
#define SCALAR_OVERHEAD 16

/* Converts to the feature's type, checks `min`, `max` and `allow_nan`, and adds the value to
 * `payload`. The message does not name the field: `expected a number, got "free"`. */
bool scalar_encode(const struct feature *feature, struct scalar scalar, struct buffer *payload,
                   struct error *error);
/* The same for an event's value: the time of arrival gives the year to a `format` that has none. */
bool scalar_encode_received(const struct feature *feature, struct scalar scalar,
                            int64_t received_us, struct buffer *payload, struct error *error);
/* The last part of that, for an int64 or timestamp that is already converted. */
bool scalar_add_integer(const struct feature *feature, struct scalar scalar, int64_t value,
                        struct buffer *payload, struct error *error);

/* Whether the value is one of the feature's `missing`: the same text, or the same number. */
bool scalar_is_missing(const struct feature *feature, struct scalar scalar);
/* The same test against any one spelling. Text is compared as a number only if `is_numeric`. */
bool scalar_matches(struct scalar scalar, const char *spelling, bool is_numeric);

/* The conversions themselves, without bounds. A timestamp gives microseconds. */
bool scalar_to_int64(struct scalar scalar, int64_t *value, struct error *error);
bool scalar_to_double(struct scalar scalar, double *value, struct error *error);
bool scalar_to_timestamp(const struct feature *feature, struct scalar scalar, int64_t *value_us,
                         struct error *error);
