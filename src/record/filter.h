/* A filter: FEATURE=VALUE, as given to `seqd cat --where`. It matches a record if any value of that
 * feature, in the context or in any step, equals VALUE read as the feature's own kind. */
#pragma once

#include "record/example.h"

struct filter {
    struct slice name;
    struct slice text;
    bool is_integer;
    int64_t integer;
    bool is_real;
    float real;
};

/* The filter borrows `text`. */
bool filter_parse(struct filter *filter, const char *text, struct error *error);
bool filter_matches(const struct filter *filter, const struct example *example);
