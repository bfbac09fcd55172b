/* The output: sequences in, finished files out, each sequence in exactly one file.
 *
 * A sequence is encoded as a record and added to the open temp file of its shard (naming.h,
 * write_buffers.h). When that file is full or old enough it is sealed: finished, synced, and
 * given the name that it will have. A commit then records all temp files in the ledger, and
 * renames the sealed ones to where readers look. publish.h explains why that is safe against a
 * crash at any point.
 *
 * After a crash the log is replayed from its checkpoint, and yields the same sequences again.
 * The output numbers them as they come, and drops those that the ledger has already counted.
 *
 * The archive's lines and the snapshots of live sessions take the same way. They are numbered
 * together with the sequences, and have temp files of their own.
 *
 * Nothing is added to a day that has been marked (day_end.h): it goes to the next that has not.
 *
 * Adding never fails, since the sessions cannot take a sequence back. A failure is kept and
 * returned by the next commit. The caller then closes the output, and opens it again to replay.
 * It reads no clock, and belongs to one thread. */
#pragma once

#include "metrics/metrics.h"
#include "output/place.h"
#include "schema/live.h"
#include "schema/raw_event.h"
#include "schema/sequence.h"
#include "util/clock.h"
#include "util/files.h"

/* Where the temp files are. */
struct path output_temp_folder(const struct output_place *settings);

/* Whether this import has been published whole before. */
bool output_has_run(const struct output_place *settings, const char *stream, bool *has_run,
                    struct error *error);

struct output;

/* `first_sequence` is how many sequences the log yields before the first that will be added. */
struct output *output_open(const struct output_place *settings, uint64_t first_sequence,
                           struct moment now, struct metrics *metrics, struct error *error);
/* Drops whatever was not committed. An import's folder under _tmp goes too. */
void output_close(struct output *output);

/* Tells the time, and how far the log is durable. */
void output_advance(struct output *output, struct moment now, uint64_t log_position);
void output_add(struct output *output, const struct sequence *sequence);
void output_add_raw(struct output *output, const struct raw_event *event);
/* `version` is the record's schema version. Only in a salvage can it differ from the stream's. */
void output_add_served(struct output *output, const struct stream *stream, uint64_t version,
                       const struct served_record *record, int64_t wall_ms);
/* For an import: adds a whole line, with its line break, to the archive's file for that time. */
void output_add_line(struct output *output, const struct stream *stream, int64_t wall_ms,
                     struct slice line);
/* Seals the stream's temp files, and forgets the pointer to it. */
void output_retire(struct output *output, const struct stream *stream);
/* Seals the temp files that are old enough, or all of them. */
void output_seal(struct output *output, bool all);
/* Seals the temp files of the days before this one. */
void output_seal_before(struct output *output, int64_t day);
/* Seals the temp files of the stream with this name. */
void output_seal_stream(struct output *output, struct slice stream);

/* Seals all temp files, for a flush in the frame that ends at this position. */
void output_flush(struct output *output, bool has_ended_all, uint64_t log_position);

/* Whether a commit would publish something, or has a failure to return. */
bool output_needs_commit(const struct output *output);
/* Makes all that was added durable, and publishes what is sealed. */
bool output_commit(struct output *output, struct error *error);

/* How many sequences, snapshots and archived events the log has yielded so far. */
uint64_t output_sequence_count(const struct output *output);
/* How many commits there have been since it was opened. */
uint64_t output_commit_count(const struct output *output);
/* When the next temp file is old enough to be sealed, or UINT64_MAX. */
uint64_t output_due_us(const struct output *output);
size_t output_memory_bytes(const struct output *output);
/* The disk space that sealing every temp file would still take: for the records in memory, and the
 * indexes.
 */
uint64_t output_owed_bytes(const struct output *output);
/* The size of all records that were added since it was opened, before compression. */
uint64_t output_added_bytes(const struct output *output);

struct backlog {
    uint64_t steps;     /* leaving out the overlap of windows, as far as it is known */
    uint64_t oldest_us; /* 0 if nothing waits */
};

/* What a stream has written but not yet published. */
struct backlog output_backlog(const struct output *output, const char *stream);
