/* Scanning: a file's records as examples, one at a time, and what every inspection asks of one. */
#pragma once

#include "record/example.h"
#include "record/reader.h"

/* Returns false, with a message that need not say where, to stop the scan. */
typedef bool scan_visitor(void *context, const struct example *example, struct error *error);

/* A failure names file, record and offset. `totals` may be NULL. */
bool scan_file(const char *path, scan_visitor *visit, void *context, struct reader_totals *totals,
               struct error *error);

/* The context's seqd_length. False unless that is one int64. */
bool scan_stated_length(const struct example *example, int64_t *length);
/* The number of steps: of the longest feature list or, in a flat record, the stated one. False for
 * an Example that states none. */
bool scan_length(const struct example *example, uint64_t *length);
