/* A submission: one entry on its way to the log, and the callback for its outcome. With the intake
 * that takes it, this is all that a source knows of the backend. */
#pragma once

#include "util/buffer.h"

enum outcome {
    OUTCOME_STORED,    /* synced; for a flush, published too */
    OUTCOME_REFUSED,   /* not stored, or with Kafka perhaps in part; for a flush, not finished */
    OUTCOME_TOO_LARGE, /* not stored, and it never could be. Both come with a `refusal` */
    OUTCOME_UNKNOWN,   /* a sync failed: the sender must get no reply */
};

/* What a sender is told when its request lacks memory that a retry may find. */
#define MEMORY_REFUSAL "other requests are using all the memory there is for them"

/* The submitter owns it and its buffers, but leaves them alone until `done` is called. */
struct submission {
    struct submission *next;
    struct buffer entry;          /* may be empty, if there are only rejected events */
    struct buffer rejected_lines; /* for <data_dir>/rejected/<stream>/ */
    const char *stream;           /* NULL for a flush of all streams */
    size_t largest_context_bytes; /* of the entry's events */
    bool is_flush;                /* or an erase: it is answered once it has been applied */
    /* The time of arrival. The backend raises it to the submission's place in the order, and writes
     * that into the rejected lines and an archived batch (schema/raw_event.h). */
    int64_t order;
    /* NULL, or a flag that starts false and that only the backend touches. Once a submission with
     * this flag is not stored, all later ones with it are refused, so a pipeline never has a
     * gap. */
    bool *is_broken;
    /* Of a live read (live_read.h). For a snapshot's entry, it is the read that gave the record. */
    struct live_read *live;

    /* Called on one of the backend's threads, with a chain of submissions that have the same
     * `done_context`, so that a thread is woken once for all of its own. Submissions other than
     * flushes are answered in the order in which they were made. */
    void (*done)(struct submission *first);
    void *done_context;
    enum outcome outcome;
    const char *refusal; /* static text */
    bool was_too_much;   /* it was refused, but fewer of its events might be taken */
    /* For an erase: the stream's rejected files with names up to this time are never written again,
     * and all later ones have later names. */
    int64_t rejected_until_ms;

    /* For the backend's own use. */
    uint64_t position;
    uint64_t room_bytes; /* the disk space that it needs, counted as bytes of log */
};

/* Any thread may call these. None waits for the disk. */
struct intake {
    /* Takes a chain of submissions, linked by `next`. */
    void (*submit)(struct intake *intake, struct submission *first);
    /* Why events are being refused, as static text; NULL if they are not. */
    const char *(*refusal)(struct intake *intake);
    /* A batch up to this size is not too large, as far as is known now. NULL if none ever is. */
    size_t (*batch_max_bytes)(struct intake *intake);
    /* Takes one live read. Kafka's backend has no such function. */
    void (*read)(struct intake *intake, struct submission *submission);
};

/* For a thread that may block: submits one, and returns once it has its outcome. */
void intake_submit_and_wait(struct intake *intake, struct submission *submission);
