/* A condition: FEATURE=VALUE, which holds if any value of that feature, in the context or in any
 * step, equals VALUE read as the feature's own kind. Pure. */
#pragma once

#include "record/example.h"

struct condition {
    struct slice name;
    struct slice text;
    bool is_integer;
    int64_t integer;
    bool is_real;
    float real;
};

/* The condition borrows `text`. */
bool condition_parse(struct condition *condition, const char *text, struct error *error);
bool condition_holds(const struct condition *condition, const struct example *example);
