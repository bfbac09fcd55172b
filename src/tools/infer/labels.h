/* Labels: what a field's name suggests, and a feature's name for it. Pure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* How well it would do as the session key: 0 for not at all, more for better. */
size_t label_key_rank(const char *path);
/* At or below this rank, a field may as well identify an event or a thing. */
#define LABEL_KEY_WEAK 2

/* Whether it speaks of a time or date: `ts`, `createdAt`, `event_time`. */
bool label_is_timely(const char *path);
/* Whether it names a place in a sequence: `Time (s)` and `step`, but not `time_on_page`. */
bool label_is_ordinal(const char *path);

/* The path itself if it is a valid name, else the nearest one. Free it. */
char *label_to_name(const char *path);
