/* A survey: the features that a set of records has, for records that come with no schema.
 *
 * Each gets the narrowest type and shape that fit all of its values. Where records disagree on a
 * feature's kind the first one counts, and reading another then fails. Pure. */
#pragma once

#include "arrow/builder.h"

#define SURVEY_FEATURES_MAX 16384

/* Zero it before the first record. */
struct survey {
    struct finding *findings; /* the context's and then the feature lists', each sorted by name */
    size_t count;
};

void survey_release(struct survey *survey);
bool survey_add(struct survey *survey, const struct example *example, struct error *error);

/* The name in the result belongs to the survey. */
struct arrow_field survey_field(const struct survey *survey, size_t index);
