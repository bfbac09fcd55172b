/* The process: seqd's real committer and runner, called in turns where the local backend has a
 * thread for each.
 *
 * The faults that the machine injects must only ever come back as ERROR_SYSTEM. Any other kind of
 * error is a false alarm, and fails the run. */
#pragma once

#include "backend/local/admission.h"
#include "backend/local/committer.h"
#include "backend/local/data_dir.h"
#include "witness.h"

struct process {
    const struct scenario *scenario;
    struct machine *machine;
    struct witness *witness;

    /* NULL unless it runs. */
    struct data_dir *data_dir;
    struct metrics *metrics;
    struct admission admission; /* only for snapshots: it is given all the room there is */
    struct committer committer;
    struct runner runner;

    uint64_t applied;
    uint64_t room_bytes;
    bool has_recovered;
    bool is_log_failing;
    bool is_applying;
    bool is_committing;
    struct error failure; /* the latest */
};

/* False if it gave up; then end it. The config must outlive it. */
bool process_start(struct process *process, const struct config *config);
/* Has the next frame bring this config, which must outlive the process. */
void process_configure(struct process *process, const struct config *config);
/* Frees it, and writes nothing. */
void process_end(struct process *process);
/* As on SIGTERM. False if something failed. Either way, end it next. */
bool process_stop(struct process *process);

/* The commit thread's turn: a chain of submissions to their outcomes, or a tick for NULL. Returns
 * whether it was stored. */
bool process_commit(struct process *process, struct submission *first);
/* The apply thread's turn. False if the partition failed. */
bool process_apply(struct process *process);
bool process_catch_up(struct process *process);
/* Whether all that was logged has been applied, the latest settings included. */
bool process_is_caught_up(const struct process *process);
