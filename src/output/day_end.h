/* The end of a day: the output publishes that day's files, and then its markers (marker.h).
 *
 * A marker is a temp file like any other, so the ledger publishes it exactly once. It gets a commit
 * of its own, because renames in different folders become durable in any order, and after a power
 * loss a marker must not be there without its files. */
#pragma once

#include "output/days.h"
#include "output/output.h"

/* Tells the time of the log. Markers start with the first day that it is ever told of. */
void output_note_day(struct output *output, int64_t wall_ms);
bool output_has_days_to_mark(const struct output *output, int64_t wall_ms);
/* Publishes the days before that time, and then their markers: for these streams, and any other
 * that has files there. While an erase runs, it leaves the markers for a later call. */
bool output_mark_days(struct output *output, int64_t wall_ms, const struct names *streams,
                      struct error *error);
