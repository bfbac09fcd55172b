/* The progress meter draws a progress bar, if standard error is a terminal, and notices SIGINT,
 * SIGTERM and SIGHUP.
 *
 * Those signals are blocked while the meter runs. Each report of progress checks for one and turns
 * it into an ordinary failure, so the command cleans up as after any other. Stopping the meter
 * unblocks them, and a pending signal then ends the process. The process must have only one thread.
 */
#pragma once

#include <signal.h>
#include <stdint.h>

#include "util/error.h"

struct progress_meter {
    sigset_t old_mask;
    int signals; /* a signalfd, readable while a signal is pending */
    bool draws;
    uint64_t drawn_us;
    const char *stage;
    uint64_t done;
    uint64_t total; /* 0 if it is unknown */
};

void progress_meter_start(struct progress_meter *meter);
void progress_meter_stop(struct progress_meter *meter);

void progress_meter_begin_stage(struct progress_meter *meter, const char *name, uint64_t total);
/* Counts work as done, and fails after a signal. It makes a system call. */
bool progress_meter_advance(struct progress_meter *meter, uint64_t amount, struct error *error);
/* The same for one of many small items. Only now and then does it make the system call. */
static inline bool progress_meter_count_item(struct progress_meter *meter, struct error *error)
{
    const uint64_t items_per_call = 1024;
    return ++meter->done % items_per_call != 0 || progress_meter_advance(meter, 0, error);
}

/* Sleeps, or fails after a signal. */
bool progress_meter_sleep(struct progress_meter *meter, int duration_ms, struct error *error);
/* Waits until the descriptor can be read, or fails after a signal. */
bool progress_meter_wait(struct progress_meter *meter, int descriptor, struct error *error);
