/* MQTT topics, and the patterns that send them to a stream.
 *
 * Both are levels with a slash between them. In a pattern, `+` stands for any one level, and so
 * does `{name}`, which also gives that level's text as a field. A last level of `#` stands for any
 * number of levels, none included. Pure. */
#pragma once

#include "util/buffer.h"
#include "util/error.h"

/* The field that holds the whole topic. */
#define TOPIC_FIELD "_topic"
/* How many names a pattern may have. */
#define TOPIC_NAMES_MAX 15
/* In place of a stream's name, for the rejected lines of messages that match no pattern. */
#define TOPIC_UNMATCHED_FOLDER "_mqtt"

bool topic_pattern_check(const char *pattern, struct error *error);

/* The rest take only patterns that have passed that check. */

bool topic_pattern_has_name(const char *pattern, struct slice name);
/* Whether some topic matches both. */
bool topic_patterns_overlap(const char *a, const char *b);
bool topic_matches(const char *pattern, struct slice topic);
/* Adds the pattern's names and then TOPIC_FIELD, each with its text, as buffer_add_sized() writes
 * them. The topic must match. The pattern is NULL for one that matches none. */
void topic_add_fields(struct buffer *to, const char *pattern, struct slice topic);
