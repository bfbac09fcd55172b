/* Reloading: SIGHUP to a new config in force, or to one report of why not.
 *
 * One reload runs at a time. The file is read and checked and its schemas are saved on libuv's
 * thread pool; then the backend is told, and only then the sources and the event loops, so that the
 * log has a version before it has a batch of that version. The backend is left out if no stream's
 * data is affected, so a token can be revoked while the disk is full. The certificate is read again
 * every time.
 *
 * SIGHUP stays blocked in every thread and is read from a descriptor. So it can never end the
 * process, and one that comes during recovery or during a reload waits its turn.
 *
 * These functions belong to the thread that runs `loop`. */
#pragma once

#include "backend/backend.h"
#include "net/net.h"
#include "source/kafka/sources.h"

struct reloader;

/* Call before the config is first read, and before any thread is started. */
void reloader_block_signal(void);

/* `config` came from `path`. Those two and the metrics must outlive the reloader. */
struct reloader *reloader_new(const char *path, const struct config *config,
                              struct metrics *metrics, struct error *error);
void reloader_start(struct reloader *reloader, uv_loop_t *loop, struct backend *backend,
                    struct net *net, struct kafka_sources *sources);
/* Call before net_stop(). A reload that is under way is dropped, but may use the backend until
 * `loop` has run dry. Harmless before reloader_start(). */
void reloader_stop(struct reloader *reloader);
/* The backend must be gone, since this frees its configs. */
void reloader_free(struct reloader *reloader);
