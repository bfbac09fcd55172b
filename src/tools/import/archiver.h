/* The archiver keeps the lines of an import or a replay until the output is open, and then adds
 * them to the archive: day by day, and within a day in the order of their events.
 *
 * Whether an event is a duplicate is known only after all input has been read. So the line of an
 * event that has an id is written only if the grouper has confirmed it by then. */
#pragma once

#include "output/output.h"
#include "tools/import/arrival.h"
#include "tools/import/job.h"
#include "tools/import/sorter.h"

struct archiver;

/* The arguments must outlive it. */
struct archiver *archiver_new(const struct import_job *job, const struct sort_settings *sorting);
void archiver_free(struct archiver *archiver);

/* `line` ends with its line break. */
bool archiver_add(struct archiver *archiver, struct arrival arrival, struct slice line,
                  bool needs_confirming, struct error *error);
/* Says that the event, or one of its steps, is no duplicate. */
bool archiver_confirm(struct archiver *archiver, struct arrival arrival, struct error *error);
/* `*count` is how many lines were written. */
bool archiver_write(struct archiver *archiver, struct output *output, uint64_t *count,
                    struct error *error);
