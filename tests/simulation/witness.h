/* The witness: reads each frame as soon as the log calls it durable, and applies it to sessions
 * that never crash, never see a checkpoint and are never read. The output must hold exactly their
 * records. */
#pragma once

#include "erasures.h"
#include "session/sessions.h"
#include "wal/reader.h"

struct witness {
    struct senders *senders;
    struct sessions *sessions;
    struct wal_reader reader;
    uint64_t position;
    uint64_t largest_frame_bytes;
    ARRAY(uint64_t) record_hashes;
    struct erasures erasures;
    int64_t first_day; /* of the ticks; 0 before the first */
    int64_t last_day;  /* the latest of them all */

    /* Of the latest flush: the end of its frame, and how many records it must publish. */
    uint64_t flush_position;
    size_t flush_records;
};

void witness_init(struct witness *witness, struct senders *senders);
void witness_release(struct witness *witness);

/* The machine must be calm. */
void witness_read(struct witness *witness, const struct wal_dir *log, uint64_t end);
/* Before a restart. */
void witness_close_log(struct witness *witness);
