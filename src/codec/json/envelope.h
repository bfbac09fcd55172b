/* An envelope: a JSON object with the events in one of its fields, as trackers send them.
 *
 * Its other fields are skipped by their brackets and quotes alone, and the events are not read at
 * all, so that a fault in one of them, such as invalid UTF-8, costs no other. No message quotes the
 * envelope, since trackers put their token in it. */
#pragma once

#include "codec/json/path_follow.h"

enum envelope_status {
    ENVELOPE_OPEN,
    ENVELOPE_REFUSED, /* see the error */
    ENVELOPE_NO_MEMORY,
};

/* Finds the JSON text of the field `name`, which may be a path. It is in the body or the arena. */
enum path_outcome envelope_find(struct slice body, const char *name, struct budget_arena *arena,
                                struct slice *found);
/* The same for the array or object that `events_at` names. */
enum envelope_status envelope_open(struct slice body, const char *events_at,
                                   struct budget_arena *arena, struct slice *events,
                                   struct error *error);
