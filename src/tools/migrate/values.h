/* The values of any writer's Features: copies them into payloads, and prints them for messages. */
#pragma once

#include "record/example.h"

/* Adds the Feature's values to a payload. */
void values_add(struct buffer *to, const struct values *feature);
/* Adds one value of a payload as a message shows it. */
void values_print(struct buffer *to, enum list_kind kind, struct slice value);
