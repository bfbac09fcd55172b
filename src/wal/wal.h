/* The write-ahead log: durable, ordered, checksummed entries. It knows nothing of what they mean.
 *
 * One writer appends groups of entries, each group as one frame (frame.h) and with one sync. The
 * frames lie in a row of files (segment.h). A position counts the bytes of all frames since the log
 * began, and each file is named for the position at which it starts. Readers (reader.h) follow
 * behind the writer, on any thread: they share only the folder with it, and are told how far the
 * log is durable. Files that a checkpoint has made needless are removed or recycled.
 *
 * After a crash. Only one frame is ever in flight, so only the last can be torn, and that one was
 * never acknowledged. Opening reads up to the first frame that does not pass its checksums, and
 * takes that for the end. But if a later frame was begun, the bad one had been synced and
 * acknowledged: that is damage, and is reported rather than cut off.
 *
 * After a failed write or sync. Linux may mark the pages as clean although they never reached the
 * disk, so a second sync proves nothing. The writer therefore repairs the log before it goes on, by
 * cutting it back to the last frame that it knows to be durable. For the same reason, a start
 * writes the last frame that it found once more before it relies on it. */
#pragma once

#include "util/error.h"
#include "util/slice.h"

struct wal_dir {
    const char *folder;     /* must outlive the writer and the readers */
    uint64_t id;            /* random; keeps another log's frames, or a sender's, from passing */
    uint64_t segment_bytes; /* a new file starts once this much is in the current one */
};

struct wal_writer;

/* Finds the end of the log by reading on from `start`, and changes nothing. A torn last frame is
 * normal. Anything else that is wrong is ERROR_DAMAGE, and so is an end before `known_end`. */
struct wal_writer *wal_writer_open(const struct wal_dir *dir, uint64_t start, uint64_t known_end,
                                   struct error *error);
void wal_writer_close(struct wal_writer *writer);

/* Makes the log end durably where the writer believes that it does. It must succeed before the
 * first append and after each that fails; at other times it does nothing. */
bool wal_writer_repair(struct wal_writer *writer, struct error *error);

/* Like a repair, but the next frame will start a new file, and nothing that was written before it
 * gets into that file or a later one by way of a spare. So once the log has been released up to
 * there without `recycle`, no file holds a byte of the earlier frames. */
bool wal_writer_start_afresh(struct wal_writer *writer, struct error *error);

enum append_result {
    APPEND_STORED,
    APPEND_REFUSED, /* and no trace of it can come back */
    APPEND_UNKNOWN, /* a crash before the next repair may bring all of it back */
};

/* A seqd that does not know `version` will refuse the frame. */
enum append_result wal_writer_append(struct wal_writer *writer, uint8_t version,
                                     const struct slice *entries, size_t count,
                                     struct error *error);

/* Readers may go this far, once the writer has been repaired. */
uint64_t wal_writer_end(const struct wal_writer *writer);

/* Gives up the files that lie wholly before `position`. With `recycle`, a few wait to be written
 * over, which syncs faster than a file that grows. Without it, they and all spares are durably
 * removed. One thread may do this beside the writer. */
bool wal_release(const struct wal_dir *dir, uint64_t position, bool recycle, struct error *error);
