/* The forecast: how much disk a batch will need, told before it is acknowledged.
 *
 * Records are usually a small multiple of the log. But every record repeats the key, the context,
 * the defaults and the names, so a batch that is cut into many records, or starts many sessions,
 * can need thousands of times its size. Overlapping windows repeat steps too, and steps repeat held
 * values. The forecast counts all that without looking at the
 * sessions, which are another thread's. It belongs to one thread. */
#pragma once

#include "backend/submission.h"
#include "config/config.h"
#include "session/sessions.h"

struct forecast;

/* Takes a hold on the config. */
struct forecast *forecast_new(const struct config *config);
void forecast_free(struct forecast *forecast);

/* The bytes that the records of this entry will repeat; 0 unless it has events. `open` describes
 * the open sessions. Reading a batch takes time, so this is also 0 for a stream whose records
 * cannot be much larger than its log, unless the disk `is_tight`. */
uint64_t forecast_repeated_bytes(const struct forecast *forecast,
                                 const struct submission *submission, const struct prospect *open,
                                 bool is_tight);
