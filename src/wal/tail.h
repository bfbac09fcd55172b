/* A tail: the interface through which a partition reads its log, frame by frame. The local log has
 * one, and so has each of Kafka's partitions. It belongs to one thread. */
#pragma once

#include "wal/reader.h"

struct log_location {
    uint64_t position; /* the bytes of all earlier frames */
    uint64_t offset;   /* Kafka's, of the next frame; 0 in the local log */
};

struct tail {
    /* Where the next frame starts. The partition sets it on opening, and then only reads it. */
    struct log_location next;

    /* Moves on to the next frame, which must start before the position `end`. */
    bool (*next_frame)(struct tail *tail, uint64_t end, struct error *error);
    /* Its next entry, valid until the next frame. False after the last. */
    bool (*next_entry)(struct tail *tail, struct slice *entry);
    /* These two may be NULL. All before `position` is no longer needed. See wal_release(). */
    bool (*release)(struct tail *tail, uint64_t position, bool recycle, struct error *error);
    /* Lets go of files and memory. The next partition may read from it again. */
    void (*close)(struct tail *tail);
};

/* The local log's. */
struct wal_tail {
    struct tail tail;
    struct wal_reader reader;
};

struct tail *wal_tail_init(struct wal_tail *local, const struct wal_dir *dir);
