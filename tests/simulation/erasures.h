/* Erasures: some runs erase one key again and again, and this is the model's part for that key.
 *
 * Its steps that came before an erase entry are in no record that is made after it, and those that
 * came after the last one are all in the output. Once the entry has been applied, no file in
 * data_dir holds a batch that came before it. The files that were published are for `seqd erase` to
 * clean. */
#pragma once

#include "machine.h"
#include "record/example.h"
#include "senders.h"

#define ERASED_KEY 1
#define ERASED_KEY_TEXT "1"

struct erasures {
    size_t arrivals_before[STREAMS_MAX]; /* of each stream's latest erase; 0 if it has had none */
    ARRAY(struct buffer) batches;        /* the latest few in the log */
    ARRAY(struct buffer) condemned;      /* those at the latest erase, unless they came again */
    uint64_t position;                   /* the end of that erase's frame */
};

void erasures_release(struct erasures *erasures);

/* A retry after the erase may put the same bytes in the log again, even if it is never synced. */
void erasures_note_sent(struct erasures *erasures, struct slice entry);

/* The witness calls these for each entry of the log, and for each record that it makes. The
 * second is for live reads and logged snapshots too. */
void erasures_witness_entry(struct erasures *erasures, const struct senders *senders,
                            struct slice entry, uint64_t position);
void erasures_witness_record(const struct erasures *erasures, const struct senders *senders,
                             struct slice key, struct slice record);

/* Call it once the log has been applied up to `position`, and after each restart from then on. */
void erasures_check_disk(const struct erasures *erasures, const struct volume *volume);

/* Whether the key has been erased from that stream at some time. */
bool erasures_touch(const struct erasures *erasures, size_t stream, size_t key);
/* Whether the step may be missing from the output. */
bool erasures_cover(const struct erasures *erasures, const struct senders *senders, size_t step);
