/* The store: all that lies behind the intake, on two threads.
 *
 * The commit thread takes whatever has been submitted, appends it to the log with one sync, and
 * answers. The apply thread follows the log and turns it into files. Neither waits for the other
 * unless the second falls far behind.
 *
 * A failing disk is a state: events are refused, it is reported once, and the store keeps trying
 * until it works again. Damage is fatal. */
#pragma once

#include "backend/backend.h"

/* Locks data_dir, checks the log, replays it, and starts the threads. */
struct backend *local_open(struct backend_setting setting, struct error *error);
