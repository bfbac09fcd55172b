/* Whether an event is JSON that any parser takes.
 *
 * The reader takes more: NaN, and whatever stands in a value that it skips. Half a surrogate pair
 * and a depth beyond GRAMMAR_DEPTH do not count as strict either, since parsers refuse them. Pure.
 */
#pragma once

#include "codec/json/index.h"

/* For any text. It must be one object, with no white space at either end, and
 * BUFFER_PADDING readable bytes must follow it. */
bool json_is_strict_object(struct slice text);
/* The same, but faster, for an event that the reader has indexed and taken. */
bool json_is_strict_event(const struct json_text *text);
