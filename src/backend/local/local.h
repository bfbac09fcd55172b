/* The local backend: the log is in data_dir, and has one partition.
 *
 *   submissions -> commit queue -> commit thread -> log -> apply thread -> files
 *                                       ^                       |
 *                                   admission <--- progress <---+
 *
 * The commit thread appends whatever has been submitted with one sync, and answers. The apply
 * thread follows the log and turns it into files. Neither waits for the other unless the second
 * falls far behind. They share three things, each with its own lock, of which no thread holds two:
 * the commit queue, the progress, and the refusals. Only the watchdog nests locks: it takes the
 * refusals' inside its own.
 *
 * A failing disk is a state: events are refused, it is reported once, and the backend keeps trying
 * until it works again. Damage is fatal. */
#pragma once

#include "backend/backend.h"

/* Locks data_dir, checks the log, replays it, and starts the threads. */
struct backend *local_open(struct backend_setting setting, struct error *error);
