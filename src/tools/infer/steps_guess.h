/* Guesses `steps_at`: the member that is a list of objects in every event, and of several the one
 * with the most tokens.
 *
 * If a session has many events, or the events have a time and a list of pairs, they are probably
 * the steps themselves, and only a member named "events" or "steps" is believed. */
#pragma once

#include "tools/infer/json_events.h"

/* Sets the sample's `steps_at` if there is such a member. The body starts at `line`. Returns false
 * if it has no event to go by. */
bool steps_guess(struct json_events *events, struct slice body, uint64_t line);
