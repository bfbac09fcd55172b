/* A feature: one named, typed column of a stream, as the config declares it. Its values are held
 * as a payload (schema/payload.h). */
#pragma once

#include "util/buffer.h"

enum feature_type {
    FEATURE_INT64,
    FEATURE_FLOAT,
    FEATURE_STRING,
    FEATURE_BYTES,
    FEATURE_TIMESTAMP,
};

enum time_unit {
    UNIT_S,
    UNIT_MS,
    UNIT_US,
    UNIT_NS,
};

/* As the config spells them. Both end with NULL. */
extern const char *const feature_type_names[];
extern const char *const time_unit_names[];

#define FEATURE_RANK_MAX 8
/* In `from`: the time of arrival. */
#define FEATURE_FROM_RECEIVED "_received"

/* `min` or `max`: `real` for a float feature, else `integer` (microseconds for a timestamp). */
struct bound {
    bool is_set;
    int64_t integer;
    double real;
};

struct feature {
    char *name;
    enum feature_type type;
    enum time_unit unit;
    char *format; /* see schema/time_format.h; may be NULL */

    size_t rank; /* 0 for a scalar */
    int64_t shape[FEATURE_RANK_MAX];
    size_t width;                 /* the product of the fixed dimensions; 1 if there are none */
    char *dims[FEATURE_RANK_MAX]; /* all NULL, or `rank` names */

    char **from; /* at least one field: the feature's name unless the config says otherwise */
    size_t from_count;
    char **missing; /* the values that mean absent, as the config spells them */
    size_t missing_count;
    struct buffer default_payload; /* the whole value: a scalar default is already repeated */
    struct bound min;
    struct bound max;

    bool is_ragged; /* shape[0] is -1 */
    bool from_is_list;
    bool is_first_of; /* `from` holds alternatives, of which the first that is present is read */
    bool has_default;
    bool borrows_default; /* `default_payload` belongs to an earlier version */
    bool keep_first;
    bool is_held; /* a step that lacks it takes its latest value; it has a default */
    bool allow_nan;
};

/* Whether each of several fields holds a part of the value: of a vector, or of one timestamp. */
static inline bool feature_is_gathered(const struct feature *feature)
{
    return feature->from_count > 1 && !feature->is_first_of;
}

const char *feature_type_name(enum feature_type type);
/* Whether payloads of one are payloads of the other. */
bool feature_same_layout(const struct feature *a, const struct feature *b);
/* Frees what the feature points to. */
void feature_release(struct feature *feature);
