/* The rejected folder: <data_dir>/rejected/<stream>/<time>.ndjson, the oldest files making room
 * for the newest. MQTT's unmatched messages have a folder there too. They may have been meant for
 * any stream, so for an erase their files count as that stream's.
 *
 * These events were not acknowledged, so they are written without a sync. Users may delete the
 * files at any time. It belongs to one thread. */
#pragma once

#include "backend/submission.h"
#include "config/config.h"
#include "metrics/metrics.h"
#include "util/files.h"

struct rejected;

/* Counts the files that are there; one that cannot be read counts for nothing. */
struct rejected *rejected_open(const struct config *config);
void rejected_close(struct rejected *rejected);

/* Tells it how much the disk has free beyond its reserve. Rejected events may take at most half of
 * the sum of that and their own size. Past that the oldest are removed, as they are at the
 * limit. */
void rejected_fit(struct rejected *rejected, uint64_t spare_bytes);

/* Appends the lines of a submission that has its outcome. Those that cannot be kept are counted.
 * For an erase, it is done with the stream's files instead, and sets `rejected_until_ms`. */
void rejected_keep(struct rejected *rejected, struct submission *submission,
                   struct metrics *metrics);

/* For another process: adds the paths of all in the stream's folder but the files that a server has
 * begun after an erase with this `rejected_until_ms`. */
bool rejected_list_closed(const struct config *config, const char *stream, int64_t until_ms,
                          struct names *paths, struct error *error);
/* Makes the removal or replacement of any of those files durable. */
bool rejected_sync(const struct config *config, const char *stream, struct error *error);
