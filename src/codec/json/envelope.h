/* An envelope: a JSON object with the events in one of its fields, as trackers send them.
 *
 * Its other fields are skipped by their brackets and quotes alone, and the events are not read at
 * all, so that a fault in one of them, such as invalid UTF-8, costs no other. No message quotes the
 * envelope, since trackers put their token in it. */
#pragma once

#include "util/error.h"
#include "util/slice.h"

/* Finds the array or object under the key `events_at`, else at the end of that dotted path. */
bool envelope_open(struct slice body, const char *events_at, struct slice *events,
                   struct error *error);
