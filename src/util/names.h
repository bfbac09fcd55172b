/* Names: a list of strings that it owns, such as paths or tokens. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A zeroed struct is an empty list. */
struct names {
    char **items;
    size_t count;
};

/* Copies the name. */
void names_add(struct names *names, const char *name);
bool names_contain(const struct names *names, const char *name);
/* Leaves an empty list. */
void names_free(struct names *names);
