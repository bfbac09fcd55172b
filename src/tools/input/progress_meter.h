/* The watch: an import's contact with the person who started it. It draws the progress bar, if
 * standard error is a terminal, and notices SIGINT, SIGTERM and SIGHUP.
 *
 * Those signals are held back while it runs, so that they become an ordinary failure and the import
 * cleans up as after any other. Stopping the watch lets a waiting signal take its course. */
#pragma once

#include <signal.h>
#include <stdint.h>

#include "util/error.h"

struct watch {
    sigset_t old_mask;
    int signals; /* readable while one waits */
    bool draws;
    uint64_t drawn_us;
    const char *stage;
    uint64_t done;
    uint64_t total; /* 0 if it is unknown */
};

void watch_start(struct watch *watch);
void watch_stop(struct watch *watch);

void watch_begin_stage(struct watch *watch, const char *name, uint64_t total);
/* Counts work as done, and fails after a signal. It makes a system call. */
bool watch_advance(struct watch *watch, uint64_t amount, struct error *error);
/* Waits until the descriptor can be read, or fails after a signal. */
bool watch_wait(struct watch *watch, int descriptor, struct error *error);
