/* The readers: they read open sessions, and have some of the records kept as snapshots. They
 * remember all that they were given, for live.h to judge.
 *
 * A snapshot is logged some turns after its read, so that an erase or a reload may come between. */
#pragma once

#include "consumer.h"
#include "senders.h"

struct process;

/* A read is known by its index, which is also a snapshot's id. */
struct read {
    size_t stream;
    size_t key;
    size_t last;
    size_t arrivals;      /* how many requests had reached the log */
    struct record record; /* its message is empty if the key had no open session */
    uint64_t step_count;
    uint64_t position;    /* of the log */
    enum outcome outcome; /* of logging it; OUTCOME_REFUSED if that was never tried */
};

struct readers {
    const struct senders *senders;
    struct dice *dice;
    ARRAY(struct read) reads;
    ARRAY(size_t) in_flight; /* snapshots that are read, and not yet logged */
};

void readers_release(struct readers *readers);

/* Reads a session, if the process has applied all of its log. That has this version's settings. */
void readers_read(struct readers *readers, struct process *process, uint64_t version);
/* Logs the latest snapshot in flight, if there is one. */
void readers_log_snapshot(struct readers *readers, struct process *process);

/* A snapshot that was answered is in _served once, byte for byte. One that was refused is not. */
void readers_check_served(const struct readers *readers, const struct consumer *consumer);
