/* Calls a function with each record of a file, parsed. `seqd stats` and `seqd verify` are built on
 * it. */
#pragma once

#include "record/example.h"
#include "record/reader.h"

/* Returns false to stop the scan. The scan adds the location to the message. */
typedef bool scan_visitor(void *context, const struct example *example, struct error *error);

/* A failure names file, record and offset. `totals` may be NULL. */
bool scan_file(const char *path, scan_visitor *visit, void *context, struct reader_totals *totals,
               struct error *error);

/* Finds the number of steps: the length of the longest feature list or, in a flat record, the
 * value of seqd_length. Returns false for a flat record without it. */
bool scan_length(const struct example *example, uint64_t *length);
