/* A backend: makes entries durable, and turns them into output. There are two: the local one, whose
 * log is in data_dir (local/local.h), and Kafka (kafka/kafka.h). The server knows only this
 * interface. */
#pragma once

#include "backend/submission.h"
#include "config/config.h"
#include "entry/offsets.h"
#include "metrics/metrics.h"

/* What a backend is opened with. The config and the metrics must outlive it. */
struct backend_setting {
    const struct config *config;
    struct metrics *metrics;
    /* Called on another thread if it cannot go on: close it then, which gives the reason. */
    void (*on_fatal)(void *context);
    void *context;
};

struct backend {
    struct intake intake;

    /* A reload has two phases. Any thread may call them, but only one reload may be under way at a
     * time. `prepare` checks the config's schemas and saves the new ones, and may wait for the
     * disk. `configure` has the streams logged ahead of whatever is submitted later. It must follow
     * a `prepare`, and takes its own hold on the config. */
    bool (*prepare)(struct backend *backend, const struct config *config, struct error *error);
    void (*configure)(struct backend *backend, const struct config *config);

    /* Has the sessions written to a checkpoint and read back, which packs them in memory. Any
     * thread may call it, as often as it likes. */
    void (*compact)(struct backend *backend);

    /* Once nothing more will be submitted: publishes what is closed, keeps the open sessions, and
     * frees the backend. */
    bool (*close)(struct backend *backend, struct error *error);

    /* The sources' offsets at the durable end of the log, as it was when the backend was opened.
     * They are NULL until that much has been replayed, which a full disk can delay. Any thread may
     * call it. Kafka's backend has no sources, and so no such function. */
    const struct offset_table *(*offsets_at_start)(struct backend *backend);
};
