/* Admission: decides, just before a group is written, which of its submissions the log may take.
 * It belongs to the commit thread.
 *
 * The disk reserve. An acknowledged event must be able to reach the output, but that takes more
 * disk: a checkpoint, and a record. If the log could fill the disk, the sessions could never be
 * written out, and the log never released. So the partition keeps a reserve for a checkpoint and
 * for the records of all open sessions. It reports what is free beyond that as its "room", in bytes
 * of log, each of which is taken to need LOG_GROWTH bytes of disk in the end. From that room,
 * admission subtracts the log that is not yet applied, and then each submission: its size, or more
 * if the forecast says that it becomes many records.
 *
 *   - A batch that does not fit is refused alone, and the server stays ready.
 *   - With next to no room, all events are refused (REFUSAL_SPACE). A flush is still admitted,
 *     since it spends the reserve on what it was kept for.
 *
 * Backpressure. While the apply thread is far behind, the group waits, so replies slow down to the
 * pace of the output. If the output stops altogether, events are refused (REFUSAL_BEHIND). */
#pragma once

#include "backend/commit_queue.h"
#include "backend/local/forecast.h"
#include "backend/local/progress.h"
#include "backend/local/refusals.h"

/* With less room than this, the server is not ready. */
#define ROOM_BYTES_MIN (64 * KIB)

struct admission {
    /* The caller sets these, and zeroes the rest. */
    struct progress *progress;
    struct refusals *refusals;
    const struct metrics *metrics;
    uint64_t memory_limit_bytes;
    struct forecast *forecast;

    struct progress_report report; /* the latest that it has read */
    uint64_t surplus_bytes;        /* the room that the unapplied log needs beyond its own size */
    uint64_t stalled_at;    /* REFUSAL_BEHIND ends when the apply thread moves on from here */
    uint64_t reads_from;    /* a snapshot that was read before this position is refused */
    uint64_t warn_after_us; /* of a request that is too large for the disk */
};

/* Reads the progress, and begins or ends the refusals that follow from it. True if it ended one. */
bool admission_update(struct admission *admission);
/* The room for more log, as of the last update. */
uint64_t admission_room_bytes(const struct admission *admission);

/* Works out the room that each submission needs, and applies the backpressure. Update afterwards.
 */
void admission_wait(struct admission *admission, struct commit_group *group);
/* Admits or refuses each submission, given the `refusal_bits` that hold for the whole group.
 * Returns whether any has something for the log. */
bool admission_decide(struct admission *admission, struct commit_group *group,
                      unsigned refusal_bits);

/* A snapshot is logged some time after its session was read. If new settings came between, its
 * record might not fit the file that it goes to; if an erase did, it might bring a key back. So
 * call the first function when either is about to be logged, and the second after each commit that
 * works. */
void admission_outdate_reads(struct admission *admission);
void admission_note_log_end(struct admission *admission, uint64_t log_end);
