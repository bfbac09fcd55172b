/* The store: all that lies behind the intake, on two threads.
 *
 * The commit thread takes whatever has been submitted, appends it to the log with one sync, and
 * answers. The apply thread follows the log and turns it into files. Neither waits for the other
 * unless the second falls far behind.
 *
 * A failing disk is a state: events are refused, it is reported once, and the store keeps trying
 * until it works again. Damage is fatal. */
#pragma once

#include "config/config.h"
#include "metrics/metrics.h"
#include "store/submission.h"

struct store;

/* Locks data_dir, checks the log, replays it, and starts the threads. The config and the metrics
 * must outlive the store. `on_fatal` is called on another thread if the store cannot go on: stop
 * it then, which gives the reason. */
struct store *store_open(const struct config *config, struct metrics *metrics,
                         void (*on_fatal)(void *context), void *context, struct error *error);

struct intake *store_intake(struct store *store);

/* The two halves of a reload, of which one may be under way at a time, on any thread.
 *
 * The first waits for the disk: it checks the config's schemas and saves the new ones. It fails
 * while events are being refused. */
bool store_prepare(struct store *store, const struct config *config, struct error *error);
/* The second has the config's streams logged ahead of whatever is submitted after this call. The
 * config must outlive the store. */
void store_configure(struct store *store, const struct config *config);

/* Has the sessions written to a checkpoint and read back, which packs them in memory. Any thread
 * may call it, as often as it likes. */
void store_compact(struct store *store);

/* Once nothing more will be submitted: publishes what is closed, and frees the store. Open
 * sessions stay in data_dir. */
bool store_close(struct store *store, struct error *error);
