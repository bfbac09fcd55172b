/* The values of any writer's Features: copies them into payloads, and prints them for messages. */
#pragma once

#include "record/example.h"
#include "schema/payload.h"

static inline enum list_kind values_kind(const Tf__Feature *feature)
{
    return (enum list_kind)feature->kind_case; /* both are the list's field number */
}

/* As in "int64_list". */
const char *values_kind_name(enum list_kind kind);
/* Adds `count` of the Feature's values to a payload, starting at index `first`. */
void values_add(struct buffer *to, const Tf__Feature *feature, size_t first, size_t count);
/* Adds one value of a payload as a message shows it. */
void values_print(struct buffer *to, enum list_kind kind, struct slice value);
