/* Gathering: events in the order of the input, to events by key, without duplicates.
 *
 * Duplicates are found by sorting too, so the first of each id wins however far apart they are. */
#pragma once

#include "tools/import/replay.h"

struct gather;

/* The arguments must outlive it. */
struct gather *gather_new(const struct stream *stream, const struct sort_place *place);
void gather_free(struct gather *gather);

bool gather_add(struct gather *gather, const struct event *event, struct error *error);
/* Hands every session to `replay`. `*duplicates` is how many events or steps were dropped. */
bool gather_finish(struct gather *gather, struct replay *replay, uint64_t *duplicates,
                   struct error *error);
