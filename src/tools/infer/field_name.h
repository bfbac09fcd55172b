/* What a field's name suggests about its role, and a valid feature name for it. Pure. */
#pragma once

#include "util/slice.h"

/* The name without a type after it, as in `timestamp:float` or `user (int)`. Free it. The functions
 * below take a name that has been through this. */
char *field_name_without_type(const char *name);
/* The name for `member` of the value in a pair with this key. `member` may be empty, or may only
 * state a type, as `int_value` does. Free it. */
char *field_name_of_pair(struct slice key, struct slice member, bool *is_numeric);

/* How likely the field is to be the session key: 0 for not at all, more for likelier. */
size_t field_name_key_rank(const char *path);
/* At or below this rank, a field may as well identify an event or a thing. */
#define FIELD_NAME_KEY_WEAK 2

/* Whether it speaks of a time or date: `ts`, `createdAt`, `event_time`. */
bool field_name_suggests_time(const char *path);
/* Whether it may also name a date or hour that is written as digits alone: `dt`, `hour`. */
bool field_name_suggests_date(const char *path);
/* Whether it names no more than a time of day: `Time` and `clock`, but not `time_on_page`. */
bool field_name_is_time_of_day(const char *path);
/* Whether it names a place in a sequence: `Time (s)` and `step`, but not `time_on_page`. */
bool field_name_suggests_order(const char *path);

/* The path itself if it is a valid name, else the nearest one. Free it. */
char *field_name_to_feature(const char *path);
/* Whether a time of this name says when an event was sent or stored, and not when it happened. */
bool field_name_suggests_handling(const char *path);
